# From the repository's root: docker build -f deploy/Dockerfile -t chipboard .
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/chipboard \
    && /opt/chipboard/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/chipboard /opt/chipboard
RUN useradd --uid 10001 chipboard && install -d -o chipboard /data
USER 10001
ENV PATH=/opt/chipboard/bin:$PATH CHIPBOARD_DB=sqlite:////data/chipboard.db
VOLUME /data
WORKDIR /data
EXPOSE 8080
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/healthz')"]
ENTRYPOINT ["chipboard"]
CMD ["serve", "--host", "0.0.0.0"]

# POSTGRES_PASSWORD=... docker compose -f deploy/compose.yaml up -d
name: chipboard

services:
  chipboard:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      CHIPBOARD_DB: postgresql://chipboard@database/chipboard
      # Not in the URL, where its special characters would need escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
      CHIPBOARD_PRIVATE: ${CHIPBOARD_PRIVATE:-}
      CHIPBOARD_PUBLIC_URL: ${CHIPBOARD_PUBLIC_URL:-}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - backups:/data
    depends_on:
      database:
        condition: service_healthy
    init: true
    restart: unless-stopped
    stop_grace_period: 60s

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: chipboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, on which the server does not listen until its first setup is done.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=chipboard]
      interval: 5s
      start_period: 60s
    restart: unless-stopped
    shm_size: 256mb

volumes:
  backups:
  database:

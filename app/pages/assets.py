"""Static files: compressed once, and cached for good under a hash of their content."""

import gzip
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import xxhash
from fastapi import APIRouter, Request, Response

from app.errors import NotFound

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

router = APIRouter()


@cache
def _files() -> dict[str, Path]:
    plotly = find_spec("plotly")  # found, not imported: importing it is slow
    assert plotly and plotly.origin
    own = (Path(__file__).parents[1] / "static").iterdir()
    paths = [*own, Path(plotly.origin).parent / "package_data" / "plotly.min.js"]
    return {path.name: path for path in paths if path.suffix in _MEDIA_TYPES}


@cache
def asset_path(name: str) -> str:
    return f"/static/{xxhash.xxh3_64_hexdigest(_files()[name].read_bytes())}/{name}"


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(_files()[name].read_bytes(), 6, mtime=0)


@router.get("/static/{digest}/{name}")
def static_file(request: Request, digest: str, name: str) -> Response:
    if (path := _files().get(name)) is None:
        raise NotFound("There is no such file.")
    # During an upgrade, a replica may be asked for another version's file.
    is_current = asset_path(name) == f"/static/{digest}/{name}"
    headers = {
        "Cache-Control": "public, max-age=31536000, immutable" if is_current else "no-store",
        "Vary": "Accept-Encoding",
    }
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(
            _compressed(name), 200, headers | {"Content-Encoding": "gzip"}, _MEDIA_TYPES[path.suffix]
        )
    return Response(path.read_bytes(), 200, headers, _MEDIA_TYPES[path.suffix])

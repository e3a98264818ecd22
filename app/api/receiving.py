"""Gets a request's result files onto disk, unpacked, without holding any of them in memory."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import xxhash
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from app.errors import BadInput, TooLarge
from app.formats import archives
from app.ingest.files import ResultFile
from app.ingest.spool import writing_over
from app.settings import Settings

CHUNK = 2**20
MAX_FILES = 10_000
SILENT_SECONDS = 300
_UNPACKERS = {"gzip": archives.gunzip, "x-gzip": archives.gunzip, "zstd": archives.unzstd}


async def receive_files(request: Request, folder: Path, settings: Settings) -> list[ResultFile]:
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", *_UNPACKERS):
        raise BadInput(f"Content-Encoding {encoding!r} is not supported. Use gzip or zstd.")
    limit = settings.max_upload_bytes
    if encoding == "identity":
        limit = min(limit, settings.max_unpacked_bytes)
    body = await _receive(request, folder / "body", limit)
    if encoding != "identity":
        body = await run_in_threadpool(_unpack, body.path, encoding, settings.max_unpacked_bytes)
    media_type, options = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() == b"multipart/form-data":
        files = await run_in_threadpool(_split, body.path, options.get(b"boundary"))
    elif archives.is_packed(body.path):
        files = [body]
    else:
        return [body]
    return await run_in_threadpool(_open_archives, files, folder, settings.max_unpacked_bytes)


def _too_large(what: str, limit: int) -> TooLarge:
    return TooLarge(f"The upload {what} more than {limit:,} bytes, which is the limit. Send it as shards.")


async def _receive(request: Request, path: Path, limit: int) -> ResultFile:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large("is", limit)
    digest = xxhash.xxh3_128()
    stream = request.stream()
    with writing_over(path) as file:
        while chunk := await _next_chunk(stream):
            if file.tell() + len(chunk) > limit:
                raise _too_large("is", limit)
            digest.update(chunk)
            file.write(chunk)
    return ResultFile(None, path, digest.digest())


async def _next_chunk(stream: AsyncIterator[bytes]) -> bytes:
    """A sender whose machine has gone would otherwise keep its files on our disk for good."""
    try:
        async with asyncio.timeout(SILENT_SECONDS):
            return await anext(stream, b"")
    except TimeoutError:
        raise HTTPException(408, f"No more of the upload came for {SILENT_SECONDS} seconds.") from None


def _chunks(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def _save(name: str | None, chunks: Iterable[bytes], path: Path, limit: float = math.inf) -> ResultFile:
    digest = xxhash.xxh3_128()
    with writing_over(path) as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > limit:
                raise _too_large("unpacks to", int(limit))
            digest.update(chunk)
            file.write(chunk)
    return ResultFile(name, path, digest.digest())


def _unpack(packed_path: Path, encoding: str, limit: int) -> ResultFile:
    with packed_path.open("rb") as packed:
        try:
            body = _save(None, _UNPACKERS[encoding](packed), packed_path.with_name("unpacked"), limit)
        except archives.NOT_VALID as error:
            raise BadInput(f"The body is not valid {encoding}: {error}.") from None
    packed_path.unlink()
    return body


def _open_archives(files: list[ResultFile], folder: Path, limit: int) -> list[ResultFile]:
    unpacker, opened = archives.Unpacker(folder, limit), list[ResultFile]()
    for file in files:
        if not archives.is_packed(file.path):
            opened.append(file)
            continue
        with file.path.open("rb") as packed:
            for member in unpacker.members(file.name or "", packed):
                saved = _save(member.name, _chunks(member.content), folder / f"member-{len(opened)}")
                opened.append(saved._replace(in_archive=member.in_archive))
        file.path.unlink()
    return opened


def _split(body: Path, boundary: bytes | None) -> list[ResultFile]:
    files: list[ResultFile] = []
    finished: list[bool] = []

    def refuse_field(field: Field) -> None:
        name = (field.field_name or b"").decode(errors="replace")
        raise BadInput(f"The form field {name!r} is not a file. Parameters go in the URL.")

    def keep(part: File) -> None:
        if len(files) == MAX_FILES:
            raise TooLarge(f"The upload holds more than {MAX_FILES:,} files. Send it as shards.")
        part.file_object.seek(0)
        name = (part.file_name or b"").decode(errors="replace")
        files.append(_save(name, _chunks(part.file_object), body.with_name(str(len(files)))))

    try:
        parser = FormParser(
            "multipart/form-data", refuse_field, keep, lambda: finished.append(True), boundary,
            config={"UPLOAD_DIR": str(body.parent)},
        )  # fmt: skip
        with body.open("rb") as file:
            for chunk in _chunks(file):
                parser.write(chunk)
    except FormParserError as error:
        raise BadInput(f"The multipart body cannot be read: {error}.") from None
    if not finished:
        raise BadInput("The multipart body ends before its last boundary.")
    return files

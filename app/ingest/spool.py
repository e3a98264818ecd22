"""The folders in which uploads' files wait to be read."""

import os
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from app.db.outages import refusing_in_outages

PREFIX = "chipboard-spool-"
FORGOTTEN_SECONDS = 24 * 3600
# One folder is kept for the next upload, since writing over a file takes a sixth of the time of making it.
SPARE_BYTES, SPARE_FILES = 32 * 2**20, 8


class Spool:
    def __init__(self) -> None:
        _remove_forgotten()
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._spare: deque[Path] = deque()

    @contextmanager
    def lend(self) -> Iterator[Path]:
        """It may hold an earlier upload's files. It is removed if the upload fails, and else taken back."""
        with refusing_in_outages():
            folder = self._spare.pop() if self._spare else None
            if folder is None or not folder.is_dir():  # a system's cleaning may have taken it, or all
                self.path.mkdir(0o700, exist_ok=True)
                folder = Path(tempfile.mkdtemp(dir=self.path))
            try:
                yield folder
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise

    def take_back(self, folder: Path) -> None:
        """For a thread, since freeing a large file takes a while."""
        with suppress(OSError):
            sizes = [file.stat().st_size for file in folder.iterdir()]
            if not self._spare and len(sizes) <= SPARE_FILES and sum(sizes) <= SPARE_BYTES:
                self._spare.append(folder)
                return
        shutil.rmtree(folder, ignore_errors=True)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


@contextmanager
def writing_over(path: Path) -> Iterator[BinaryIO]:
    """The file ends as "wb" would leave it, but keeps the pages that it had."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        yield file
        file.truncate()


def _remove_forgotten() -> None:
    """Left by a power cut, or a kill of all the service's processes. An idle replica makes its own again."""
    for spool in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            if time.time() - spool.stat().st_mtime > FORGOTTEN_SECONDS:
                shutil.rmtree(spool)

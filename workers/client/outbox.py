"""Bundles that wait on disk until the service has them."""

import fcntl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workers.bundle import SUFFIX, BundleError, NewerBundleError, default_outbox
from workers.client.http import Client, Json, RefusedError, UnavailableError
from workers.client.upload import Progress, upload_bundle
from workers.errors import WorkerError

SET_ASIDE = "refused"
# Answers about the bundle itself. A wrong token or address can be put right, so then it keeps waiting.
FINAL_STATUSES = {400, 409, 413, 414, 415, 422}


@dataclass(frozen=True)
class Delivery:
    """What became of a bundle. With neither a run nor an error, another process took it."""

    bundle: Path  # where it is now, unless it was sent
    run: Json | None = None
    error: WorkerError | None = None
    set_aside: bool = False


def waiting_bundles(outbox: Path | None = None) -> list[Path]:
    return sorted((outbox or default_outbox()).glob(f"*{SUFFIX}"))


def send_outbox(
    client: Client, outbox: Path | None = None, progress: Progress | None = None
) -> Iterator[Delivery]:
    """Delivers the waiting bundles, oldest first, until the service proves to be away."""
    for bundle in waiting_bundles(outbox):
        delivery = deliver(client, bundle, progress)
        yield delivery
        if isinstance(delivery.error, UnavailableError):
            return


def deliver(client: Client, bundle: Path, progress: Progress | None = None) -> Delivery:
    """Uploads a waiting bundle and removes it. One refused for good is set aside, with the reason."""
    try:
        # Opened for writing, without which NFS grants no exclusive lock.
        with bundle.open("r+b") as claim:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return _deliver_claimed(client, bundle, progress)
    except OSError as error:
        if isinstance(error, BlockingIOError) or not bundle.exists():
            return Delivery(bundle)
        return Delivery(bundle, error=WorkerError(str(error)))


def _deliver_claimed(client: Client, bundle: Path, progress: Progress | None) -> Delivery:
    try:
        run = upload_bundle(client, bundle, progress=progress)
    except WorkerError as error:
        if not _is_final(error):
            return Delivery(bundle, error=error)
        moved = bundle.parent / SET_ASIDE / bundle.name
        moved.parent.mkdir(exist_ok=True)
        moved.with_suffix(".txt").write_text(f"{error}\n", encoding="utf-8")
        return Delivery(bundle.replace(moved), error=error, set_aside=True)
    # Dying before this line costs nothing: the service takes the same upload only once.
    bundle.unlink()
    return Delivery(bundle, run)


def _is_final(error: WorkerError) -> bool:
    if isinstance(error, RefusedError):
        return error.status in FINAL_STATUSES
    return isinstance(error, BundleError) and not isinstance(error, NewerBundleError)

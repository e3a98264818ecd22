"""Which run an upload joins. The jobs of a CI matrix share a key, and are not each other's tries."""

from sqlalchemy import bindparam, select

from app.db.database import Transaction
from app.ingest.upload import Upload
from app.models import Run
from app.store.lineage import Origin

# Built once, since building takes longer than running.
_RUN_OF_IDENTITY = select(Run).where(Run.identity == bindparam("identity"))


def run_to_join(db: Transaction, upload: Upload, target_id: int) -> tuple[bytes | None, Run | None]:
    """The run's identity, and the run if it has begun. Only a key's further toolchains are in an identity."""
    if (identity := upload.run_identity(target_id)) is None:
        return None, None
    first = db.scalar(_RUN_OF_IDENTITY, {"identity": identity})
    if first is None or upload.shard or first.toolchain in (None, upload.toolchain):
        return identity, first
    own_identity = upload.run_identity(target_id, with_toolchain=True)
    if own := db.scalar(_RUN_OF_IDENTITY, {"identity": own_identity}):
        return own_identity, own
    # A rerun of a few tests may name other tools than its run does, whichever of the two arrives first.
    has_rerun = any(Origin(one.attempt, partial=one.partial).is_rerun for one in (upload, first))
    if (upload.toolchain is None or has_rerun) and not _has_sibling(db, first):
        return identity, first
    return own_identity, None


def _has_sibling(db: Transaction, run: Run) -> bool:
    """The same job's run with another toolchain."""
    same = {name: getattr(run, name) for name in ("target_id", "revision", "key", "device", "driver")}
    return db.scalar(select(Run.id).filter_by(**same).where(Run.id != run.id).limit(1)) is not None

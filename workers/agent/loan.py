"""A checkout that is lent to a bisection, and is put back as it was found.

It stays at each probe's commit until the next, since builds then get ever smaller. What it was like
is kept in its .git folder, so that a worker that is killed leaves enough for the next to put it back.
"""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import msgspec

from workers.bundle import RunInfo
from workers.client.git import Checkout
from workers.commands.terminal import warn
from workers.config import Config
from workers.errors import WorkerError
from workers.runners.catalog import NamedSuite, known_suites
from workers.runners.options import Options, SuiteCall
from workers.runners.suite_run import prepare
from workers.toolchains import Toolchains

RECORD, LOCK = "chipboard-loan.json", "chipboard-loan.lock"


class _InUseError(WorkerError):
    """Another job has the checkout."""


class _State(msgspec.Struct, frozen=True):
    commit: str | None
    branch: str | None
    # A digest of the changes to tracked files.
    changes: str | None


class _Record(msgspec.Struct):
    # How it was found, and its changes as a commit. None while it is back.
    found: _State | None = None
    stash: str | None = None
    # How the last job left it. None while one is at work, or was killed at it.
    left: _State | None = None
    visited: list[str] = []
    # The suites whose builds are of another commit, with their variants.
    stale: dict[str, str | None] = {}


class Loan:
    def __init__(self, top: Path, config: Config, cancel: Event) -> None:
        self.checkout, self._config, self._cancel = Checkout(top), config, cancel
        self._folder = Path(self._git("rev-parse", "--absolute-git-dir"))
        self._record = _Record()

    @classmethod
    def of(cls, named: NamedSuite, config: Config, cancel: Event) -> "Loan | None":
        top = Checkout(named.checkout_folder).top()
        return cls(top, config, cancel) if top else None

    @property
    def is_open(self) -> bool:
        return (self._folder / RECORD).exists()

    @contextmanager
    def held(self) -> Iterator[None]:
        """For all that follows. It keeps out the other jobs of this worker, and other workers."""
        with (self._folder / LOCK).open("a") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if self._cancel.wait(0.1):
                        raise _InUseError(f"Another job has {self.checkout.folder}.") from None
            self._record = _Record()
            if self.is_open:
                self._record = msgspec.json.decode((self._folder / RECORD).read_bytes(), type=_Record)
            yield

    @contextmanager
    def moving(self, suite: str, info: RunInfo) -> Iterator[None]:
        """Around a suite's `prepare` for a revision, and its tests."""
        record = self._record
        if (now := self._state()) != record.left:  # It is not on loan yet, or somebody has taken it over.
            self.put_back()
            record.found = now = self._state()
            record.visited = []
            record.stash = self._git("stash", "create") if now.changes else None
        wanted = self.checkout.commit(info.revision or "HEAD")
        record.visited += [now.commit or "", wanted.hash if wanted else info.revision or ""]
        record.left, record.stale[suite] = None, info.variant
        self._save()
        try:
            if now.changes and wanted and self._changed("HEAD") & self._changed("HEAD", wanted.hash):
                self._git("reset", "--quiet", "--hard")  # or git would refuse to go there. They come back.
            yield
        finally:
            if not self._cancel.is_set():
                record.left = self._state()
                record.visited.append(record.left.commit or "")
                self._save()

    def put_back(self) -> None:
        """With git alone, which is quick. A checkout that somebody has worked in since is left as it is."""
        record = self._record
        if (found := record.found) is None:
            return
        now = self._state()
        was_killed = record.left is None and now.commit in record.visited
        if was_killed:
            (self._folder / "index.lock").unlink(missing_ok=True)
            if now.changes not in (None, found.changes):  # They may be the build's, or a person's.
                self._git("stash", "store", "--message", "Left in a bisection", self._git("stash", "create"))
        if now != found and (was_killed or now == record.left):
            self._check_out(found)
        elif record.stash and now.changes != found.changes:  # The only copy of them may be ours.
            self._git("stash", "store", "--message", "Set aside for a bisection", record.stash)
        record.found = record.left = None
        self._save()

    def end(self, but_for: str | None = None) -> None:
        """Puts it back, and builds it there: a suite without a `prepare` would test a probe's build."""
        self.put_back()
        suites, failures = known_suites(self._config), []
        for name, variant in list(self._record.stale.items()):
            if name in suites and name != but_for:
                info = RunInfo(revision=self._state().commit, variant=variant)
                call = SuiteCall(
                    suites[name],
                    self._config,
                    Options(info),
                    Toolchains(self._config.toolchains),
                    self._cancel,
                )
                with self.moving(name, info):
                    failures.append(prepare(call))
                self.put_back()
        if not self._cancel.is_set():
            (self._folder / RECORD).unlink(missing_ok=True)
            if failure := next(filter(None, failures), None):
                warn(f"{self.checkout.folder} is back where it was, but {failure}")

    def _check_out(self, found: _State) -> None:
        where = ["--detach", found.commit or ""]
        if branch := found.branch:
            tip = self.checkout.commit(f"refs/heads/{branch}")
            # A `prepare` may reset the branch. Commits that came to it in any other way stay.
            was_reset = tip is None or tip.hash in self._record.visited
            where = ["-B", branch, found.commit or ""] if was_reset else [branch]
        self._git("checkout", "--quiet", "--force", *where, "--")
        if self._record.stash:
            self._git("stash", "apply", "--quiet", "--index", self._record.stash)

    def _changed(self, *commits: str) -> set[str]:
        names = self._git("diff", "--name-only", "--no-renames", "--ignore-submodules", "-z", *commits, "--")
        return set(filter(None, names.split("\0")))

    def _state(self) -> _State:
        head, branch = self.checkout.commit("HEAD"), self.checkout.ask("symbolic-ref", "--quiet", "HEAD")
        changes = self.checkout.ask("diff", "--binary", "--no-ext-diff", "--ignore-submodules", "HEAD", "--")
        return _State(
            head.hash if head else None,
            branch and branch.removeprefix("refs/heads/"),
            hashlib.sha256(changes.encode()).hexdigest() if changes else None,
        )

    def _save(self) -> None:
        (unfinished := self._folder / f"{RECORD}.part").write_bytes(msgspec.json.encode(self._record))
        unfinished.replace(self._folder / RECORD)

    def _git(self, *arguments: str) -> str:
        if (answer := self.checkout.ask(*arguments)) is None:
            raise WorkerError(f"`git {' '.join(arguments)}` failed in {self.checkout.folder}.")
        return answer


def end_loan(named: NamedSuite, config: Config, cancel: Event) -> None:
    """Before an ordinary job, which must not find a probe's commit or build. Its own `prepare` follows."""
    if (loan := Loan.of(named, config, cancel)) and loan.is_open:
        with loan.held():
            loan.end(but_for=named.name)


def put_checkouts_back(config: Config) -> None:
    """When a worker starts or stops, or no probe has come for a while. One that is in use stays."""
    (at_once := Event()).set()
    for named in (named for named in known_suites(config).values() if named.suite.takes_revisions):
        try:
            if (loan := Loan.of(named, config, at_once)) and loan.is_open:
                with suppress(_InUseError), loan.held():
                    loan.put_back()
        except (WorkerError, OSError) as error:
            warn(error)

"""A checkout that is lent to a bisection, and is put back as it was found.

It stays at each probe's commit until the next, since builds then get ever smaller. What it was like
is kept in its .git folder, so that a worker that is killed leaves enough for the next to put it back.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

import msgspec

from workers.agent.checkout_state import State, Submodules, Worktree
from workers.bundle import RunInfo
from workers.client.git import Checkout, Commit
from workers.commands.terminal import warn
from workers.config import Config
from workers.errors import WorkerError
from workers.runners.catalog import NamedSuite, known_suites
from workers.runners.options import Options, SuiteCall
from workers.runners.suite_run import prepare
from workers.toolchains import Toolchains

RECORD, LOCK = "chipboard-loan.json", "chipboard-loan.lock"
BUILDS_CHANGES = "CHIPBOARD_CHANGES"  # a ref that no list of branches or stashes shows


class _InUseError(WorkerError):
    """Another job has the checkout."""


class _Record(msgspec.Struct):
    # How it was found, and its changes as a commit. None while it is back.
    found: State | None = None
    stash: str | None = None
    submodules: Submodules = {}
    # How the last job left it. None while one is at work, or was killed at it.
    left: State | None = None
    visited: list[str] = []  # the commit at which it was found, and those that jobs asked for
    kept: str | None = None  # the changes that were kept last
    builds_tidily: bool = False  # a job has changed no tracked file, so that later changes are a person's
    follows: bool = False  # a `prepare` has moved it to its revision, so that one that does not has failed
    # The suites whose builds are of another commit, with their variants.
    stale: dict[str, str | None] = {}


class Loan:
    def __init__(self, top: Path, config: Config, cancel: Event) -> None:
        self.checkout, self._config, self._cancel = Worktree(top), config, cancel
        self._folder = self.checkout.git_folder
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
        """Around a suite's `prepare` for a revision, and its tests. It fails if they met another commit."""
        record, checkout, revision = self._record, self.checkout, info.revision or "HEAD"
        if (now := checkout.state()).stands_at(record.left):
            self._keep_new_changes(now)
        else:  # It is not on loan yet, or somebody has taken it over.
            self.put_back()
            record.stash, record.submodules = checkout.snapshot(), checkout.submodules()
            record.found = now = checkout.state()
            record.visited, record.kept = [now.commit or ""], None
            record.follows = record.builds_tidily = False
        wanted = checkout.commit(revision)
        record.visited.append(wanted.hash if wanted else revision)
        record.left, record.stale[suite] = None, info.variant
        self._save()
        try:
            if wanted:
                self._clear_the_way(wanted.hash)
            yield
        finally:
            is_there = self._cancel.is_set() or self._note_arrival(now, wanted or checkout.commit(revision))
        if not is_there:
            raise WorkerError(
                f"The checkout in {checkout.folder} did not stay at {revision}, or never got there."
            )

    def _clear_the_way(self, commit: str) -> None:
        """Or git would refuse to go there. It all comes back."""
        checkout = self.checkout
        if checkout.has_conflicts or checkout.changed("HEAD") & checkout.changed("HEAD", commit):
            checkout.run("reset", "--quiet", "--hard")
        checkout.set_aside_what_is_in_the_way(commit)

    def _note_arrival(self, before: State, wanted: Commit | None) -> bool:
        """False if it is elsewhere, although this suite's `prepare` has been seen to check revisions out."""
        record, now = self._record, self.checkout.state()
        record.visited += [wanted.hash] if wanted else []
        is_there = wanted is not None and now.commit == wanted.hash
        record.builds_tidily |= now.changes is None or (now.changes == before.changes != record.kept)
        record.follows |= is_there and now.commit != before.commit
        # A commit on a branch that no job asked for is a person's, who has taken the checkout over.
        record.left = record.found if now.branch and now.commit not in record.visited else now
        self._save()
        return is_there or not record.follows

    def _keep_new_changes(self, now: State) -> None:
        """Even those that a build may have made, which are only kept out of the stash."""
        record = self._record
        if now.changes in (None, record.kept, record.found and record.found.changes):
            return
        if now == record.left and self.checkout.has_conflicts:
            return  # git cannot keep those, which a `prepare` leaves whose merge has failed
        snapshot, record.kept = self.checkout.snapshot() or "", now.changes
        if now == record.left and not record.builds_tidily:
            self.checkout.run("update-ref", "--create-reflog", BUILDS_CHANGES, snapshot)
        else:
            self.checkout.stash(snapshot, "Left in a bisection")

    def put_back(self) -> None:
        """With git alone, which is quick. A checkout that somebody has worked in since is left as it is."""
        record, checkout = self._record, self.checkout
        if (found := record.found) is None:
            return
        now = checkout.state()
        was_killed = record.left is None and now.commit in record.visited
        if was_killed:
            (checkout.git_folder / "index.lock").unlink(missing_ok=True)
        if was_killed or now == record.left:
            if now != found:
                self._keep_new_changes(now)
                checkout.go_to(*self._place_of(found), stash=record.stash)
            checkout.restore_submodules(record.submodules)
        elif record.stash and now.changes != found.changes:  # The only copy of them may be ours.
            checkout.stash(record.stash, "Set aside for a bisection")
        checkout.bring_back_what_was_in_the_way()
        record.found = record.left = None
        self._save()

    def end(self, but_for: str | None = None) -> None:
        """Puts it back, and builds it there: a suite without a `prepare` would test a probe's build."""
        self.put_back()
        suites, failures = known_suites(self._config), []
        for name, variant in list(self._record.stale.items()):
            if name in suites and name != but_for:
                info = RunInfo(revision=self.checkout.state().commit, variant=variant)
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

    def _place_of(self, found: State) -> list[str]:
        """As `git checkout` takes it."""
        if not found.branch:
            return ["--detach", found.commit or ""]
        tip = self.checkout.commit(f"refs/heads/{found.branch}")
        # A `prepare` may reset the branch. Commits that came to it in any other way stay.
        was_reset = tip is None or tip.hash in self._record.visited
        return ["-B", found.branch, found.commit or ""] if was_reset else [found.branch]

    def _save(self) -> None:
        (unfinished := self._folder / f"{RECORD}.part").write_bytes(msgspec.json.encode(self._record))
        unfinished.replace(self._folder / RECORD)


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

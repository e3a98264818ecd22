"""The jobs of a bisection: to list its commits, to probe one, and to restore the checkout."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event

from msgspec.structs import replace

from workers.agent.assignment import Assignment
from workers.agent.loan import Loan
from workers.bundle import RunInfo, read_bundle
from workers.client import Client, UnavailableError, upload_files
from workers.client.git import Checkout, Commit
from workers.config import Config
from workers.devices import Device
from workers.errors import WorkerError
from workers.runners.catalog import NamedSuite
from workers.runners.lit_suite import NoSuchTestsError
from workers.runners.options import Options, SuiteCall
from workers.runners.suite_run import Outcome, check_revision, prepare, run_suite, work_folder
from workers.toolchains import Toolchains

MAX_COMMITS = 10_000
RETRY_SECONDS = 2

Progress = Callable[[int, int], None]


class _Interrupted(Exception):
    """The job goes back to the queue."""


@dataclass(frozen=True)
class BisectionJob:
    """What it finds goes straight to the service: once its lease is gone, nobody has a use for it."""

    job: Assignment
    named: NamedSuite
    config: Config
    devices: Sequence[Device]
    options: Options
    client: Client
    cancel: Event
    # Set, it does not wait for a service that is away.
    hurry: Event

    def run(self, on_progress: Progress) -> tuple[str, str | None]:
        """Its state and the reason, as for any job. A commit that does not build fails its probe."""
        job = self.job
        for revision in (job.revision, job.base_revision):
            check_revision(self.named, revision)
        try:
            match job.purpose:
                case "list":
                    self._list(job.base_revision or "", job.revision or "")
                case "probe":
                    self._probe(on_progress)
                case "restore":
                    self._restore()
                case _:
                    raise WorkerError(f"This worker knows no job to {job.purpose!r}. Upgrade it.")
        except _Interrupted as reason:
            return "returned", str(reason)
        except WorkerError:
            if not self.cancel.is_set():
                raise
        return ("returned", "it was interrupted") if self.cancel.is_set() else ("done", None)

    def _loan(self) -> Loan:
        if loan := Loan.of(self.named, self.config, self.cancel):
            return loan
        raise WorkerError(f"{self.named.checkout_folder} is in no git checkout. Set the suite's `directory`.")

    def _prepare(self) -> str | None:
        call = SuiteCall(
            self.named, self.config, self.options, Toolchains(self.config.toolchains), self.cancel
        )
        return prepare(call)

    def _list(self, good: str, bad: str) -> None:
        failure = None
        # It is `prepare` that fetches, or even clones.
        if (loan := Loan.of(self.named, self.config, self.cancel)) is None:
            failure = self._prepare()
        elif not (loan.checkout.commit(good) and loan.checkout.commit(bad)):
            with loan.held(), loan.moving(self.named.name, self.options.info):
                failure = self._prepare()
        if loan and not loan.is_open:
            loan.checkout.snapshot()  # what would fail every probe is better said now
        try:
            commits = commits_between(self._loan().checkout, good, bad)
        except WorkerError as error:
            raise WorkerError(f"{error} To get it, {failure}" if failure else error) from None
        listed = [
            {"revision": one.hash, "subject": one.subject and one.subject[:255], "author": one.author}
            for one in commits
        ]
        self._send(lambda: self.client.post("/workers/commits", {"lease": self.job.lease, "commits": listed}))

    def _probe(self, on_progress: Progress) -> None:
        with (loan := self._loan()).held():
            with loan.moving(self.named.name, self.options.info):
                if failure := self._prepare():
                    raise WorkerError(failure)
                has_tests = self._try_repeatedly(on_progress)
            if not has_tests:
                self._send_absence()
                loan.put_back()  # or this host would cease to offer the suite

    def _try_repeatedly(self, on_progress: Progress) -> bool:
        """Each try is sent by itself, so that the service can count them. False if no test is there."""
        suite, repeat = self.named.suite, self.options.repeat
        if suite.path and not suite.path.is_dir():
            return False
        built = dataclasses.replace(self.named, suite=replace(suite, prepare=None, auto_bisect=False))
        for attempt in range(1, repeat + 1):
            on_progress(attempt - 1, repeat)
            info = replace(self.options.info, attempt=attempt)
            once = dataclasses.replace(self.options, info=info, repeat=1, retries=0)
            with work_folder() as folder:
                try:
                    outcomes = run_suite(
                        built, self.config, self.devices, once, out=folder, cancel=self.cancel
                    )
                except NoSuchTestsError:
                    return False
                if self.cancel.is_set() or not self._send_try(outcomes):
                    break
        return True

    def _send_try(self, outcomes: Sequence[Outcome]) -> bool:
        """False if it gave no results, and another try would be a waste."""
        # A compile job of no chipset also makes runs for those that are attached.
        wanted = self.job.chipset or None
        outcome = next((one for one in outcomes if one.info.chipset == wanted), outcomes[0])
        with read_bundle(outcome.bundle) as bundle:
            self._send(lambda: upload_files(self.client, bundle.info, bundle.files, route="/workers/probes"))
            return bool(bundle.files)

    def _send_absence(self) -> None:
        info = RunInfo(suite=self.named.name, lease=self.job.lease)
        self._send(lambda: upload_files(self.client, info, [], route="/workers/probes"))

    def _restore(self) -> None:
        if (loan := Loan.of(self.named, self.config, self.cancel)) and loan.is_open:
            with loan.held():
                loan.end()

    def _send(self, request: Callable[[], object]) -> None:
        while True:
            try:
                request()
                return
            except UnavailableError:
                if self.hurry.is_set() or self.cancel.wait(RETRY_SECONDS):
                    raise _Interrupted("the service is away") from None


def commits_between(checkout: Checkout, good: str, bad: str) -> list[Commit]:
    """Oldest first, along first parents. If those miss `good`, they start where they left its history."""
    ends = []
    for name in (good, bad):
        if (end := checkout.commit(name)) is None:
            which = "shallow clone" if checkout.is_shallow() else "checkout"
            raise WorkerError(f"The {which} in {checkout.folder} has no commit {name}.")
        ends.append(end.hash)
    commits = checkout.first_parents(ends[0], ends[1], MAX_COMMITS + 1)
    if not commits:
        raise WorkerError(f"No commit comes after {good} and up to {bad}: the bad end is not the later one.")
    if len(commits) > MAX_COMMITS:
        raise WorkerError(f"There are more than {MAX_COMMITS:,} commits from {good} to {bad}.")
    if start := checkout.commit(f"{commits[-1].hash}^"):
        return [start, *reversed(commits)]
    why = "it is a shallow clone" if checkout.is_shallow() else "they have no history in common"
    raise WorkerError(f"The checkout in {checkout.folder} does not lead from {good} to {bad}: {why}.")

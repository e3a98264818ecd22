"""One job on this host, from its assignment to its results being with the service."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Event, Thread

from workers.agent.assignment import Assignment, options_for
from workers.agent.bisecting import BisectionJob
from workers.agent.host import Host
from workers.agent.loan import end_loan
from workers.bundle import RunInfo, read_bundle
from workers.client import Client, Json, UnavailableError, deliver, keep
from workers.commands.result_lines import print_failures
from workers.commands.terminal import say, summary, warn
from workers.errors import WorkerError
from workers.runners.suite_run import run_suite, work_folder

RETRY_SECONDS = 2


class JobThread:
    def __init__(
        self,
        assignment: Assignment,
        host: Host,
        client: Client,
        outbox: Path,
        on_end: Callable[[], None],
        after: Sequence["JobThread"] = (),
    ) -> None:
        """It waits until the jobs `after` have ended."""
        self.assignment = assignment
        self.cancel = Event()
        # Set, results are left in the outbox if the service is away.
        self.hurry = Event()
        self._host, self._client, self._outbox, self._on_end = host, client, outbox, on_end
        self._after, self._steps = list(after), (0, 0)
        self._outcome: tuple[str, str | None] = "running", None
        Thread(target=self._work, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._outcome[0] == "running"

    def report(self) -> Json:
        (state, error), (done, total) = self._outcome, self._steps
        error = error and error[:4000].replace("\0", "").encode(errors="replace").decode()
        lease = self.assignment.lease
        return {"lease": lease, "state": state, "error": error or None, "steps_done": done, "steps": total}

    def _work(self) -> None:
        job = self.assignment
        what = (
            job.suite if job.purpose == "run" else f"{job.purpose} {job.suite} {job.revision or ''}".strip()
        )
        say(f"Job {job.id}: {what} on {job.device}")
        try:
            self._outcome = self._run()
        except Exception as error:  # one job's fault must not cost the others their worker
            if not isinstance(error, WorkerError | OSError):
                logging.getLogger(__name__).exception("Job %s met %r", job.id, error)
            self._outcome = "failed", str(error) or type(error).__name__
        state, reason = self._outcome
        if state != "done":
            warn(f"Job {job.id} {'failed' if state == 'failed' else 'stopped'}: {reason}")
        self._on_end()

    def _run(self) -> tuple[str, str | None]:
        job, host = self.assignment, self._host
        while self._after and not self.cancel.wait(0.1):
            self._after = [other for other in self._after if other.is_running]
        host.survey()
        slot = host.check(job.device)
        if not slot.health.ok:
            return "returned", slot.health.reason
        if (named := slot.suites.get(job.suite)) is None:
            raise WorkerError(f"{slot.name} has no suite named {job.suite!r}.")
        options = options_for(job, named, slot, self._client.server)
        devices = [slot.device] if slot.device else [] if options.chipsets else host.devices
        if job.purpose != "run":
            work = BisectionJob(
                job, named, host.config, devices, options, self._client, self.cancel, self.hurry
            )
            return work.run(self._count)
        end_loan(named, host.config, self.cancel)
        # Apart until the job has ended, so that nothing sends the remains of one that was stopped.
        with work_folder() as folder:
            outcomes = run_suite(
                named,
                host.config,
                devices,
                options,
                out=folder,
                on_progress=self._count,
                cancel=self.cancel,
                only_at=job.only_at,
            )
            if self.cancel.is_set():
                return "returned", "it was interrupted"
            bundles = [self._to_outbox(outcome.bundle, len(outcomes)) for outcome in outcomes]
        runs: dict[int, Json] = {}
        for bundle in bundles:
            if not self._send(bundle, runs):
                return "returned", f"the service is away. Its results wait in {bundle.parent}"
        for run in runs.values():
            say(f"Job {job.id}: {summary(run)}  {self._client.run_link(run['id'])}", "bold")
            print_failures(self._client, run)
        host.check(job.device)
        error = next((outcome.info.error for outcome in outcomes if outcome.info.error), None)
        return "failed" if error else "done", error

    def _to_outbox(self, staged: Path, uploads: int) -> Path:
        """Each says how many there are, so that the service can tell if this worker dies among them."""
        with read_bundle(staged) as bundle:
            kept = keep(bundle.info.filled_from(RunInfo(job_uploads=uploads)), bundle.files, self._outbox)
        staged.unlink()
        return kept

    def _count(self, done: int, total: int) -> None:
        self._steps = done, total

    def _send(self, bundle: Path, runs: dict[int, Json]) -> bool:
        """Notes in `runs` what the bundle's run has come to."""
        while bundle.exists():
            delivery = deliver(self._client, bundle)
            if run := delivery.run:
                runs[run["id"]] = run
            elif delivery.error and not isinstance(delivery.error, UnavailableError):
                raise WorkerError(f"{delivery.error} The results are in {delivery.bundle}")
            elif self.hurry.is_set():
                return False
            else:
                time.sleep(RETRY_SECONDS)
        return True

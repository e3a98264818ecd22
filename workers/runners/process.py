"""Runs a program so that neither it nor anything that it started outlives the run."""

import contextlib
import os
import secrets
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

# Every descendant inherits it, so those that left the process group can be found too.
MARK_VARIABLE = "CHIPBOARD_PROCESS_MARK"
# Ends the command's own process group when its input closes, which it does even if the worker is killed.
_WATCHDOG = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -s KILL 0) & ); exec "$@" 3<&-'
_POLL_SECONDS = 0.05
_TAIL_BYTES = 3000


@dataclass(frozen=True)
class Exit:
    code: int | None
    # How it ended, in words that follow the program's name.
    how: str
    last_output: str

    def describe(self, program: str) -> str:
        return f"{program} {self.how}" + (f":\n{self.last_output}" if self.last_output else "")


def supervise(
    command: Sequence[str],
    *,
    directory: Path | None,
    environment: Mapping[str, str],
    log: Path,
    reason_to_stop: Callable[[], str | None],
) -> Exit:
    """Runs `command` until it ends or there is a reason to stop it. `code` is None unless it exited."""
    mark = secrets.token_hex(8)
    # The token is the worker's, and a test that prints its environment would publish it.
    variables = {name: value for name, value in environment.items() if name != "CHIPBOARD_TOKEN"}
    with log.open("w+b") as output:
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "chipboard", *command],
                cwd=directory,
                env={**variables, MARK_VARIABLE: mark},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            return Exit(None, f"could not start: {error.strerror}: {error.filename}", "")
        try:
            reason = None
            while process.poll() is None and not (reason := reason_to_stop()):
                time.sleep(_POLL_SECONDS)
        finally:
            _end_everything(process, mark)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _TAIL_BYTES))
        last_output = output.read().decode(errors="replace").strip()
    if reason:
        return Exit(None, reason, last_output)
    if process.returncode < 0:
        return Exit(None, f"was ended by signal {-process.returncode}", last_output)
    return Exit(process.returncode, f"exited with status {process.returncode}", last_output)


def _end_everything(process: subprocess.Popen[bytes], mark: str) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    if process.stdin:
        process.stdin.close()
    for other in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if other.environ().get(MARK_VARIABLE) == mark:
                other.kill()
    # A process stuck in a GPU driver cannot be killed, and must not hold up the results.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(10)

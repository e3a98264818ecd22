"""Asks drivers from a child process, so that one that crashes or hangs cannot take the caller with it."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, get_type_hints

import msgspec

from workers.devices.model import Environment

Answer = TypeVar("Answer")

TIME_LIMIT = 30.0
PACKAGE_ROOT = Path(__file__).parents[2]
# The answer goes to a copy of standard output, because drivers print to the real one.
CHILD = """
import os, pkgutil, sys
answer = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
_, root, function, *arguments = sys.argv
sys.path.insert(0, root)
import msgspec
answer.write(msgspec.json.encode(pkgutil.resolve_name(function)(*arguments)))
answer.flush()
os._exit(0)
"""


class ProbeError(Exception):
    pass


def call_in_child(function: Callable[..., Answer], environment: Environment, *arguments: str) -> Answer:
    name = f"{function.__module__}:{function.__name__}"
    output = _output([sys.executable, "-P", "-c", CHILD, str(PACKAGE_ROOT), name, *arguments], environment)
    try:
        answer: Answer = msgspec.json.decode(output, type=get_type_hints(function)["return"])
    except msgspec.DecodeError as error:
        raise ProbeError("the driver ended the process") from error
    return answer


def tool_output(tool: str, *arguments: str, environment: Environment, also_in: str = "") -> str:
    """What a tool on the environment's PATH prints; nothing where it is not installed."""
    found = shutil.which(tool, path=os.pathsep.join(filter(None, [environment.get("PATH"), also_in])))
    return _output([found, *arguments], environment) if found else ""


def _output(command: list[str], environment: Environment) -> str:
    # Files, not pipes: a process stuck in the kernel outlives SIGKILL and would hold a pipe open.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
    ):
        try:
            child = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                process_group=0,
            )
        except OSError as error:
            raise ProbeError(str(error)) from error
        try:
            status = child.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise ProbeError(f"no answer in {TIME_LIMIT:g} s") from None
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(1)
        output.seek(0)
        errors.seek(0)
        if status == 0:
            return output.read()
        last_words = (errors.read().strip() or output.read().strip()).rpartition("\n")[2]
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        raise ProbeError(f"{last_words} ({ending})" if last_words else ending)

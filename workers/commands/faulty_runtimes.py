"""Runtimes that are known to fail sound kernels, and what to use in their place."""

from pathlib import Path
from typing import TYPE_CHECKING

from workers.commands.terminal import say

if TYPE_CHECKING:
    from collections.abc import Iterable

    from workers.devices import Device

CPU_FACTS = Path("/proc/cpuinfo")


def known_fault(device: "Device") -> str | None:
    if device.is_cpu and device.driver.startswith("PoCL 3.0") and _cpu_has("AuthenticAMD", "avx512f"):
        return (
            "PoCL 3.0, which the `cpu` extra installs, is older than this CPU. The built-in suite allows for "
            "that, but your own kernels may crash or fail to build. For those, install PoCL 3.1 or later "
            "(Debian: apt install pocl-opencl-icd), which is then used in its place."
        )
    return None


def warn_of_known_faults(devices: "Iterable[Device]") -> None:
    for device in devices:
        if fault := known_fault(device):
            say(f"{device.name}: {fault}", "yellow")


def _cpu_has(*words: str) -> bool:
    return CPU_FACTS.exists() and set(words) <= set(CPU_FACTS.read_text().split())

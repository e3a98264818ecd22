"""`chipboard doctor`."""

from typing import TYPE_CHECKING

from workers.commands.devices import print_devices, with_health
from workers.commands.faulty_runtimes import warn_of_known_faults
from workers.commands.options import ConfigFile
from workers.commands.terminal import plain, print_table, reports_errors, say

if TYPE_CHECKING:
    from workers.devices import Device
    from workers.runners.catalog import NamedSuite
    from workers.toolchains import Toolchains

_HARDWARE_HINTS = {
    "gpu-nvidia": "an NVIDIA GPU and its driver",
    "gpu-amd": "an AMD GPU and the amdgpu driver",
    "gpu-intel": "an Intel GPU and its compute runtime",
    "opencl": "the GPU's OpenCL driver or, for the CPU, Chipboard's `cpu` extra",
    "amdgpu-registered-target": "a clang built with the AMDGPU target, as Debian's is",
}


@reports_errors
def doctor(config_file: ConfigFile = None) -> None:
    """Show the devices and toolchains found, which suites can run, and what the others need."""
    from workers.config import load_config
    from workers.runners.catalog import attached_devices, known_suites
    from workers.toolchains import INSTALL_HINTS, Toolchains, version_of

    config = load_config(config_file)
    toolchains, devices = Toolchains(config.toolchains), attached_devices(config)
    if config.file:
        say(f"Using {config.file}")
    if devices:
        print_devices(with_health(devices))
    else:
        say("No device found.", "yellow")
    warn_of_known_faults(devices)

    say("")
    programs = {name: toolchains.programs.get(name) for name in INSTALL_HINTS}
    rows: list[list[object]] = [
        [name, version_of(program), program] if program else [name, None, plain("not found", "dim")]
        for name, program in programs.items()
    ]
    print_table(["Toolchain", "Version", "Program"], rows)
    say(f"Their lit features: {' '.join(sorted(toolchains.features)) or 'none'}", "dim")

    say("")
    rows = []
    wanted: dict[str, None] = {}
    for named in known_suites(config).values():
        places, missing = _prospects(named, devices, toolchains)
        verdict = (
            plain(", ".join(places), "green")
            if places
            else plain(f"no: needs {', '.join(missing)}", "yellow")
        )
        rows.append([named.name, verdict, named.suite.description])
        wanted |= dict.fromkeys(() if places else missing)
    print_table(["Suite", "Can run", "Tests"], rows)

    hints = INSTALL_HINTS | _HARDWARE_HINTS
    if known := [feature for feature in wanted if feature in hints]:
        say("")
        print_table(["Missing", "Install"], [[feature, hints[feature]] for feature in known])
        say("A toolchain that is not on PATH goes under [toolchains] in chipboard.toml.", "dim")


def _prospects(
    named: "NamedSuite", devices: list["Device"], toolchains: "Toolchains"
) -> tuple[list[str], list[str]]:
    """Where a suite can run, and the least that it lacks anywhere."""
    if (path := named.suite.path) and not path.is_dir() and not named.suite.prepare:
        return [], [f"the folder {path}"]
    lacking = {
        device.name: named.missing(device, toolchains) for device in devices if "device" in named.kinds
    }
    if "compile" in named.kinds:
        lacking["compile tests"] = named.missing(None, toolchains)
    places = [place for place, missing in lacking.items() if not missing]
    return places, min(lacking.values(), key=len, default=named.missing(None, toolchains) or ["a device"])

"""`chipboard devices`."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from workers.commands.terminal import plain, print_table, reports_errors, say

if TYPE_CHECKING:
    from workers.devices import Device, Health

NO_DEVICE = (
    "No device found. For a GPU, install its driver; to run kernels on the CPU, install Chipboard with its "
    "`cpu` extra, or run: pip install 'pyopencl[pocl]'. `chipboard doctor` says more."
)


@reports_errors
def devices(
    as_json: Annotated[bool, typer.Option("--json", help="Print every fact, lit's features too.")] = False,
) -> None:
    """List this machine's devices and their health."""
    from workers.config import load_config
    from workers.runners.catalog import attached_devices

    checked = with_health(attached_devices(load_config(None)))
    if as_json:
        listed = [msgspec.structs.asdict(device) | {"health": health} for device, health in checked]
        typer.echo(msgspec.json.format(msgspec.json.encode(listed, order="deterministic")))
    elif checked:
        print_devices(checked)
    else:
        say(NO_DEVICE)


def with_health(found: list["Device"]) -> list[tuple["Device", "Health"]]:
    from workers.devices import check_health

    with ThreadPoolExecutor() as pool:
        return list(zip(found, pool.map(check_health, found), strict=True))


def print_devices(checked: list[tuple["Device", "Health"]]) -> None:
    print_table(
        ["Device", "Type", "Chipset", "Driver", "Memory", "Health"], [_row(*pair) for pair in checked]
    )


def _row(device: "Device", health: "Health") -> list[object]:
    state = "unknown" if health.answers is None else "ok"
    if health.temperature is not None:
        state += f", {health.temperature:.0f} °C"
    return [
        device.name,
        "CPU" if device.is_cpu else "GPU",
        device.chipset,
        device.driver,
        device.memory and f"{device.memory / 2**30:.1f} GiB",
        state if health.ok else plain(health.reason, "red"),
    ]

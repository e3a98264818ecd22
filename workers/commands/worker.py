"""`chipboard worker`."""

from typing import TYPE_CHECKING, Annotated

import typer

from workers.commands.devices import NO_DEVICE
from workers.commands.options import ConfigFile
from workers.commands.terminal import reports_errors, say, warn
from workers.errors import WorkerError

if TYPE_CHECKING:
    from workers.agent.host import Host


@reports_errors
def worker(
    device: Annotated[
        list[str] | None,
        typer.Option(help="Offer only these, as for `run`. By default every GPU.", metavar="WHICH"),
    ] = None,
    config_file: ConfigFile = None,
) -> None:
    """Offer this machine's devices and suites to the service, and run its jobs. SIGTERM drains."""
    from workers.agent.host import Host
    from workers.agent.loop import Agent
    from workers.bundle import default_outbox
    from workers.client import Client
    from workers.config import load_config

    with Client(attempts=1) as client:
        host = Host(load_config(config_file), device or [])
        if not host.slots:
            raise WorkerError(NO_DEVICE)
        print_offers(host)
        agent = Agent(host, client, default_outbox())
        agent.obey_signals(sigterm_drains=True)
        agent.run(lambda: say(f"Taking jobs from {client.server}/fleet"))


def print_offers(host: "Host") -> None:
    if not host.devices:
        warn(NO_DEVICE)
    elif all(device.is_cpu for device in host.devices):
        warn("No GPU in use: kernels run on the CPU.")
    for slot in host.slots.values():
        suites = ", ".join(slot.suites) or "no suite can run on it; `chipboard doctor` says what to install"
        say(f"{slot.name}: {suites}")

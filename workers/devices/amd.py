"""AMD GPUs: the kernel's view and rocminfo's together, and how ROCm picks among them."""

import logging
from pathlib import Path

from msgspec.structs import replace

from workers.devices import kfd, rocminfo
from workers.devices.merge import combined
from workers.devices.model import Device, Environment, Sighting
from workers.devices.probe import ProbeError, tool_output
from workers.devices.visibility import selected

ROOT = Path("/")


def sightings(environment: Environment) -> list[Sighting]:
    devices, agents = kfd.list_devices(ROOT), _agents(environment)
    if len(devices) == len(agents):
        # Both list the kernel's nodes in order. rocminfo has the better names.
        pairs = zip(devices, agents, strict=True)
        devices = [replace(combined(node, agent), model=agent.model or node.model) for node, agent in pairs]
    devices = devices or agents
    visible = _visible(devices, environment)
    return [
        Sighting("rocm", replace(device, environment=_pins(device, devices)), device in visible)
        for device in devices
    ]


def _agents(environment: Environment) -> list[Device]:
    unfiltered = {name: value for name, value in environment.items() if name != "ROCR_VISIBLE_DEVICES"}
    rocm = environment.get("ROCM_PATH", ROOT / "opt/rocm")
    try:
        return rocminfo.parse(tool_output("rocminfo", environment=unfiltered, also_in=f"{rocm}/bin"))
    except ProbeError as error:
        # It also fails wherever ROCm is installed without a GPU, which is no fault.
        if (ROOT / kfd.TOPOLOGY).exists():
            logging.getLogger(__name__).warning("rocminfo could not list devices: %s", error)
        return []


def _visible(devices: list[Device], environment: Environment) -> list[Device]:
    """HIP picks among the devices that the ROCr runtime beneath it leaves."""
    runtime, hip = environment.get("ROCR_VISIBLE_DEVICES"), environment.get("HIP_VISIBLE_DEVICES")
    if runtime is None and hip is None:
        # HIP reads CUDA's variable too. Slurm sets both it and ROCr's to the same list, meant to apply once.
        hip = environment.get("CUDA_VISIBLE_DEVICES")
    return selected(selected(devices, runtime), hip)


def _pins(device: Device, devices: list[Device]) -> dict[str, str]:
    # The partitions of a card share its UUID, and an APU has none.
    unique = device.uuid and [other.uuid for other in devices].count(device.uuid) == 1
    return {
        "ROCR_VISIBLE_DEVICES": device.uuid if unique else str(devices.index(device)),
        "HIP_VISIBLE_DEVICES": "0",
        "GPU_DEVICE_ORDINAL": "0",
    }

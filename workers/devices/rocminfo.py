"""AMD GPUs, from the output of rocminfo."""

import re

from workers.devices.model import Device


def parse(text: str) -> list[Device]:
    agents = re.split(r"^\s*Agent \d+\s*$", text, flags=re.MULTILINE)[1:]
    gpus = [agent for agent in agents if _field(agent, "Device Type") == "GPU"]
    driver = re.search(r"ROCk module version (\S+)", text)
    return [_device(agent, index, driver[1] if driver else "") for index, agent in enumerate(gpus)]


def _device(agent: str, index: int, driver: str) -> Device:
    uuid = _field(agent, "Uuid")
    pools = re.findall(r"Segment:\s+GLOBAL.*\n\s*Size:\s+(\d+)", agent)
    wavefront = _field(agent, "Wavefront Size").partition("(")[0]
    return Device(
        model=_field(agent, "Marketing Name"),
        vendor="amd",
        chipset=_field(agent, "Name").partition(":")[0],
        uuid="" if uuid == "GPU-XX" else uuid,
        driver=driver,
        memory=max((int(kilobytes) * 1024 for kilobytes in pools), default=None),
        index=index,
        features=frozenset({f"sg-{wavefront}"} if wavefront else ()),
    )


def _field(agent: str, name: str) -> str:
    """The first value of that name: the agent's own, where its ISAs repeat the name."""
    found = re.search(rf"^[ \t]*{name}:(.*)", agent, re.MULTILINE)
    return found[1].strip() if found else ""

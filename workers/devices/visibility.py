"""Reads the lists of devices in CUDA_VISIBLE_DEVICES and its kin."""

from collections.abc import Sequence

from workers.devices.model import Device


def selected(devices: Sequence[Device], listed: str | None) -> list[Device]:
    """The devices named by positions and UUID prefixes. As in the drivers, a bad entry ends the list."""
    if listed is None:
        return list(devices)
    chosen: list[Device] = []
    for entry in listed.split(","):
        entry = entry.strip().lower()
        if entry.isdecimal():
            matches = devices[int(entry) : int(entry) + 1]
        else:
            matches = [device for device in devices if entry and device.uuid.lower().startswith(entry)]
        if not matches:
            break
        chosen += [device for device in matches if device not in chosen]
    return chosen

"""The health of a PCI device, from what its Linux driver publishes."""

import re
from pathlib import Path

from workers.devices.model import Health

PCI_DEVICES = Path("/sys/bus/pci/devices")


def read_health(folder: str) -> Health:
    card = Path(folder)
    try:
        with (card / "config").open("rb") as config:
            if config.read(2) == b"\xff\xff":
                return Health.silent("it has fallen off the PCI bus")
    except FileNotFoundError:
        return Health.silent("it is no longer on the PCI bus")
    sensors = [
        (temperature, _degrees(path.with_name(path.name.replace("input", "crit"))))
        for path in card.glob("hwmon/hwmon*/temp*_input")
        if (temperature := _degrees(path))
    ]
    # A sensor past its own limit matters more than a hotter one within it.
    temperature, limit = max(
        sensors,
        key=lambda sensor: (bool(sensor[1] and sensor[0] >= sensor[1]), sensor[0]),
        default=(None, None),
    )
    counts = re.findall(r"\bue: (\d+)", " ".join(map(read_text, card.glob("ras/*_err_count"))))
    return Health.from_readings(temperature, limit, sum(map(int, counts)) if counts else None)


def read_text(path: Path) -> str:
    """A file's text; none where it is absent, forbidden, or its device is asleep."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def _degrees(path: Path) -> float | None:
    text = read_text(path)
    return int(text) / 1000 if text.isdecimal() else None

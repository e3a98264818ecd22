from types import SimpleNamespace

import pynvml
import pytest

from workers.devices import nvml
from workers.devices.model import Health


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """Three cards behind NVML's functions. A fact that a card lacks is not supported."""
    cards = [
        {
            "UUID": f"GPU-{letter * 8}",
            "Name": "NVIDIA L4",
            "CudaComputeCapability": (8, 9),
            "PciInfo": SimpleNamespace(domain=0, bus=bus, device=0),
        }
        for bus, letter in enumerate("abc", 16)
    ]

    def fact(card, name):
        if card.get("lost"):
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        if name not in card:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
        return card[name]

    for name in (
        *cards[0],
        "MemoryInfo",
        "MaxMigDeviceCount",
        "PerformanceState",
        "Temperature",
        "TemperatureThreshold",
        "TotalEccErrors",
    ):
        monkeypatch.setattr(pynvml, f"nvmlDeviceGet{name}", lambda card, *_, name=name: fact(card, name))
    for name, function in {
        "nvmlInit": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: "580.1",
        "nvmlDeviceGetCount": cards.__len__,
        "nvmlDeviceGetHandleByIndex": cards.__getitem__,
        "nvmlDeviceGetHandleByUUID": lambda uuid: next(card for card in cards if card["UUID"] == uuid),
        "nvmlDeviceGetMigDeviceHandleByIndex": lambda card, slot: fact(card, slot),
    }.items():
        monkeypatch.setattr(pynvml, name, function)
    monkeypatch.setattr(nvml, "call_in_child", lambda function, _: function())
    monkeypatch.setattr(nvml, "DRIVER_GPUS", tmp_path)
    return cards


def visible(listed):
    return [seen.device for seen in nvml.sightings({"CUDA_VISIBLE_DEVICES": listed}) if seen.visible]


@pytest.mark.parametrize(("listed", "indices"), [("2,0", [0, 2]), ("GPU-bb", [1]), ("1,-1,2", [1]), ("", [])])
def test_visible_devices_are_honoured(cards, listed, indices):
    assert [gpu.index for gpu in visible(listed)] == indices


def test_a_lost_card_leaves_the_others_their_numbers(cards, caplog):
    cards[0]["lost"] = True
    [gpu] = visible("0,1")
    assert (gpu.uuid, gpu.chipset, gpu.pci_address, gpu.driver) == (
        "GPU-bbbbbbbb",
        "sm_89",
        "0000:11:00.0",
        "580.1",
    )
    assert "GPU 0 does not answer" in caplog.text


def test_the_index_is_physical_under_a_cgroup(cards, tmp_path):
    for card in cards:
        (tmp_path / f"0000:{card['PciInfo'].bus:02x}:00.0").mkdir()
    del cards[:2]
    assert [gpu.index for gpu in visible("0")] == [2]


def test_mig_instances_stand_for_their_card(cards):
    cards[0] |= {"MaxMigDeviceCount": 3} | {
        slot: {"UUID": f"MIG-{slot}", "Name": "A30 MIG 1g"} for slot in (0, 2)
    }
    assert [gpu.model for gpu in visible("MIG-0,MIG-2")] == ["A30 MIG 1g (0)", "A30 MIG 1g (2)"]


@pytest.mark.parametrize(
    ("facts", "ok", "reason"),
    [
        ({}, True, ""),
        ({"Temperature": 50, "TemperatureThreshold": 90, "TotalEccErrors": 0}, True, ""),
        ({"Temperature": 95, "TemperatureThreshold": 90}, False, "95 °C, with a limit of 90 °C"),
        ({"TotalEccErrors": 2}, False, "uncorrected ECC errors: 2"),
    ],
)
def test_health(cards, facts, ok, reason):
    cards[1] |= facts
    readings = {"temperature": facts.get("Temperature"), "ecc_errors": facts.get("TotalEccErrors")}
    assert nvml.read_health("GPU-bbbbbbbb") == Health(ok=ok, reason=reason, answers=True, **readings)


def test_a_lost_card_is_not_healthy(cards):
    cards[1]["lost"] = True
    assert nvml.read_health("GPU-bbbbbbbb") == Health.silent("GPU is lost")

"""What is particular to Intel GPUs, whether SYCL or OpenCL lists them."""

from msgspec.structs import replace

from workers.devices.model import Device, Environment

# DPC++'s names for the graphics IP versions, so that a chip has one name with or without sycl-ls.
ARCHITECTURES = {
    (9, 0): "skl",
    (9, 1): "kbl",
    (9, 2): "cfl",
    (9, 7): "cml",
    (11, 0): "icllp",
    (12, 0): "tgllp",
    (12, 1): "rkl",
    (12, 2): "adl_s",
    (12, 3): "adl_p",
    (12, 4): "adl_n",
    (12, 10): "dg1",
    (12, 55): "acm_g10",
    (12, 56): "acm_g11",
    (12, 57): "acm_g12",
    (12, 60): "pvc",
    (12, 61): "pvc_vg",
    (12, 70): "mtl_u",
    (12, 71): "mtl_h",
    (12, 74): "arl_h",
    (20, 1): "bmg_g21",
    (20, 2): "bmg_g31",
    (20, 4): "lnl_m",
    (30, 0): "ptl_h",
    (30, 1): "ptl_u",
}
# The features by which sycl/test-e2e names groups of architectures.
FAMILIES = {
    "gpu-intel-gen12": {"intel_gpu_tgllp", "intel_gpu_tgl"},
    "gpu-intel-dg2": {f"intel_gpu_{line}_g{number}" for line in ("acm", "dg2") for number in (10, 11, 12)},
}


def chipset(ip_version: int) -> str:
    architecture = ARCHITECTURES.get((ip_version >> 22, ip_version >> 14 & 255))
    return f"intel_gpu_{architecture}" if architecture else ""


def pinned(device: Device, environment: Environment) -> Device:
    """Pins a GPU whose index counts only those that the inherited ZE_AFFINITY_MASK leaves."""
    mask = [entry.strip() for entry in environment.get("ZE_AFFINITY_MASK", "").split(",")]
    # The driver keeps its own order, whatever the order of the mask. An entry is CARD or CARD.TILE.
    cards = sorted({int(card) for entry in mask if (card := entry.partition(".")[0]).isdecimal()})
    index = cards[device.index] if device.index < len(cards) else device.index
    entries = ",".join(entry for entry in mask if entry.partition(".")[0] == str(index)) or str(index)
    return replace(device, index=index, environment=device.environment | {"ZE_AFFINITY_MASK": entries})

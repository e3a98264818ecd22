import pytest

from app.hardware.chipsets import canonical_chipset, is_cpu, vendor_of


@pytest.mark.parametrize(
    ("text", "chipset", "vendor", "cpu"),
    [
        ("gfx90a:sramecc+:xnack-", "gfx90a", "amd", False),
        ("amdgcn-amd-amdhsa--gfx1100", "gfx1100", "amd", False),
        ("amd_gpu_gfx942", "gfx942", "amd", False),
        ("gfx11-generic", "gfx11-generic", "amd", False),
        (" SM_90a ", "sm_90", "nvidia", False),
        ("sm100f", "sm_100", "nvidia", False),
        ("compute_120", "sm_120", "nvidia", False),
        ("nvidia_gpu_sm_80", "sm_80", "nvidia", False),
        ("intel_gpu_pvc", "intel_gpu_pvc", "intel", False),
        ("intel_cpu_spr", "intel_cpu_spr", "intel", True),
        ("AMD64", "x86_64", None, True),
        ("arm64", "aarch64", None, True),
        ("CPU", "cpu", None, True),
        ("SM8650", "sm8650", None, False),
        ("Mali-G78", "mali-g78", None, False),
        ("", "", None, False),
    ],
)
def test_a_chipset_has_one_name_a_vendor_and_a_kind(text, chipset, vendor, cpu):
    assert canonical_chipset(text) == canonical_chipset(chipset) == chipset
    assert (vendor_of(chipset), is_cpu(chipset)) == (vendor, cpu)

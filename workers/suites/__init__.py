"""The built-in kernel suites. Each is a bare folder of lit tests, run through Chipboard's lit config."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class BuiltInSuite:
    folder: Path
    description: str
    # Lit features without which the suite is not worth starting on a device.
    requires: tuple[str, ...]
    # What its compile tests are built for when no chipset is asked for.
    chipsets: tuple[str, ...] = ()


_ROOT = Path(__file__).parent
_AMD_CHIPSETS = ("gfx90a", "gfx942", "gfx1100")
_KERNELS = "Vector load and store, sub-group operations, gather, scatter and add"

BUILT_IN: dict[str, BuiltInSuite] = {
    "opencl": BuiltInSuite(_ROOT / "opencl", f"{_KERNELS} in OpenCL", ("opencl",)),
    "cuda": BuiltInSuite(_ROOT / "cuda_hip", f"{_KERNELS} in CUDA", ("gpu-nvidia", "nvcc")),
    "hip": BuiltInSuite(_ROOT / "cuda_hip", f"{_KERNELS} in HIP", ("gpu-amd", "hipcc")),
    "sycl": BuiltInSuite(
        _ROOT / "sycl", "Sub-group operations, gather, scatter and add in SYCL and ESIMD", ("sycl",)
    ),
    "mlir": BuiltInSuite(
        _ROOT / "mlir", "MLIR buffer loads and stores, lowered for AMD GPUs", ("mlir",), _AMD_CHIPSETS
    ),
    "amdgpu-builtins": BuiltInSuite(
        _ROOT / "amdgpu_builtins",
        "AMDGPU builtins in clang's output and in ClangIR",
        ("clang", "amdgpu-registered-target"),
        _AMD_CHIPSETS,
    ),
    "openacc": BuiltInSuite(
        _ROOT / "openacc", "OpenACC dialect round trips in custom and generic form", ("mlir",)
    ),
}

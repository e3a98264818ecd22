"""Has the PoCL of the `cpu` extra compile for AMD's CPUs with AVX-512, which are newer than its LLVM.

It takes a Zen 4 for a Zen 3 but links code with AVX-512, and crashes on wide vectors. It calls a Zen 5
"generic", and builds nothing. Later releases name the CPU that the linked code was built for, as this does.
"""

import ctypes
from pathlib import Path

import pyopencl as cl

# It has no setting for this, so the name is replaced where this one build keeps it in a device.
BUILD = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
CPU_NAME_OFFSET = 640
# PoCL goes on reading these bytes, so they must outlive the call.
CPU_NAME = b"skylake-avx512"


def correct_cpu(device: cl.Device) -> list[str]:
    """Gives the build options that keep PoCL's cache from answering with code for the other CPU."""
    if device.platform.version != BUILD or device.vendor != "AuthenticAMD":
        return []
    if "avx512f" not in Path("/proc/cpuinfo").read_text().split():
        return []
    ctypes.c_char_p.from_address(device.int_ptr + CPU_NAME_OFFSET).value = CPU_NAME
    return [f"-DCOMPILED_FOR={CPU_NAME.decode()}"]

import subprocess
import sys
from importlib.util import find_spec

from tests.needs import need
from tests.workers.suites.running import SUITES

# In a process of its own, since it reads the runtime's memory.
NAMES = """
import ctypes, pyopencl
from Inputs import pocl
for platform in pyopencl.get_platforms():
    if platform.version == pocl.BUILD:
        [device] = platform.get_devices()
        kept = ctypes.c_char_p.from_address(device.int_ptr + pocl.CPU_NAME_OFFSET)
        print(device.version.rpartition("linux-gnu-")[2], kept.value.decode())
"""


def test_the_bundled_runtime_keeps_its_cpu_where_it_is_corrected():
    need(find_spec("pocl_binary_distribution"), "the `cpu` extra is not installed")
    printed = subprocess.check_output([sys.executable, "-B", "-c", NAMES], cwd=SUITES / "opencl", text=True)
    reported, kept = printed.split()
    assert kept == reported

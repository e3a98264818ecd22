"""Messages as tools word them, each between a test's first line and its verdict."""

import pytest

from app.diagnosis.failures import Category, diagnose
from app.domain.status import Status

WORDINGS = {
    Category.GPU_FAULT: [
        "CudaAPIError: [700] Call to cuStreamSynchronize results in UNKNOWN_CUDA_ERROR",
        "Error: no swap chain (HRESULT=0xffffffff887a0006)",
        "cudaStreamSynchronize(s) returned 719",
        "Expected equality of these values: cudaFree(p) Which is: 700 cudaSuccess Which is: 0",
        "D3D: Device removal has been triggered",
        "Error: command buffer 2 failed with status 5",
    ],
    Category.OUT_OF_MEMORY: [
        "cc1plus: memory exhausted",
        "nvcc error : 'cicc' died due to signal 9",
        "RuntimeError: bad allocation",
        "CreateHeap failed: 0x8007000E",
        "$ Pool: not enough memory for 3 tiles",
    ],
    Category.MISSING_TOOL: [
        "LINK : fatal error LNK1181: cannot open input file 'cublas.lib'",
        "timeout: failed to run command 'scan': No such file or directory",
        "ImportError: Requires lanes >= 2",
        "Error: no Fortran compiler was found",
        "a.mlir:4:1: error: Couldn't find the `ptxas` binary.",
        "Can't exec scan: No such file or directory at run.pl line 2.",
        "scan: libOpenCL.so.1: version `OPENCL_3.0' not found",
    ],
    Category.TIMEOUT: [
        "The scan timed-out after 60 s",
        "Error: no output for 600 seconds",
        "[E] gave up waiting for the upload",
        "Test case exceeded time limit of 0.1!",
    ],
    Category.CRASH: [
        "malloc: Incorrect checksum for freed object 0x7f10",
        "Error: the child exited with code -4",
        "RuntimeError: the worker died unexpectedly",
        "a.py::test_scan free(): invalid pointer",
        "assertion rows == 4 failed at scan.cpp +37",
        "thread 'a' panicked at 'assertion failed: pool.is_open', a.rs:1:2",
    ],
    Category.COMPILE_ERROR: [
        "scan.cu(4): error: Formal parameter space overflowed",
        "scan.cpp(4,2): error: Types differ",
        "scan.cpp(4): error C2065: 'lane': undeclared identifier",
        "mold: error: undefined symbol: scan",
        "ld: unrecognised emulation mode: llvm",
        "LLVM error: Broken debug info",
        "ERROR: scan.hlsl:2: 'xyz' : no such swizzle",
        '"scan.cl", line 3: error: expected a ")"',
    ],
    Category.WRONG_VALUES: [
        "scan.cpp(27): error: The largest difference of the two images is 0.2",
        "Fail (Found 12 invalid texels)",
        "wanted 0x12 but read 0x00",
        "Value of: AllFinite(out)",
        "out[1] is not finite",
        "Validation error in output 0 on line 7",
        "drift 2.5% is above the 2% tolerance",
        "checksum: device 0x60 vs host 0xc9",
        "scan_test.go:9: At(2): got: {0 0}, want: {4 7}",
        "ValueError: the loss is NaN",
    ],
    Category.OTHER: [
        "scan.cpp(27): error: No device was found",
        "Error: could not read the golden file",
        "error: Connection refused",
        "fixture 'queue' not found",
        "UndefRefError: access to undefined reference",
        "RuntimeError: rows INTERNAL ASSERT FAILED at a.cpp:9",
        "03:04:05.678901 [E:scan] Error: no kernel for the node",
    ],
}


def failure(log):
    return diagnose(Status.FAIL, log, "", "scan")


@pytest.mark.parametrize(
    ("category", "line"), [(category, line) for category, lines in WORDINGS.items() for line in lines]
)
def test_a_message_is_found_and_has_its_category(category, line):
    assert failure(f"Device 0\n{line}\n\n1 test failed")[:3:2] == (line, category)


@pytest.mark.parametrize(
    "vague",
    [
        "Error: Command failed!",
        "RuntimeError: test_scan failed!",
        "!!! TEST FAILED: scan !!!",
        "2s... FAIL scan",
    ],
)
def test_words_that_fit_any_failure_give_way(vague):
    assert failure(f"{vague}\nUnable to open the device").message == "Unable to open the device"
    assert failure(f"Device 0\n{vague}\nDone").message == vague


def test_an_error_that_came_as_expected_is_no_cause():
    assert failure("case 1: got an error as expected\nfree(): invalid pointer").category is Category.CRASH
    assert failure("case 1: got sums not as expected\nDone").category is Category.WRONG_VALUES


def test_what_a_child_printed_says_more_than_its_exit_code():
    printed = "---- Captured stderr call ----\nLLVM ERROR: no such register class"
    of_child = "E   assert -6 == 0\nE    +  where -6 = <Process name='p'>.exitcode\n"
    assert failure(of_child + printed).message == "LLVM ERROR: no such register class"
    assert failure(of_child + "---- Captured stdout call ----\nDone").message.startswith("assert -6 == 0")
    assert failure(f"E   assert -6 == 0\n{printed}").message == "assert -6 == 0"


def test_only_sure_words_give_a_last_line_its_category():
    assert failure("Warning: the allocation failed with OOM").category is Category.OUT_OF_MEMORY
    assert failure("Comparing the images").category is Category.OTHER

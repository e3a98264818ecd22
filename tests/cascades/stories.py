"""Runs told as strings, a letter for each test in the order in which they ran."""

import json

ADDRESS = "RuntimeError: CUDA error: an illegal memory access was encountered"
ASSERT = "RuntimeError: CUDA error: device-side assert triggered"
NO_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB"


def traceback(error, call, *frames):
    return f">       {call}\nE       {error}\n\n" + "".join(f"{frame}\n" for frame in frames)


def seeding(error):
    return traceback(error, "seed()", "ops.py:9: in values", "torch/cuda/random.py:120: in manual_seed")


def gtest_failure(line, call):
    compared = f"  {call}\n    Which is: 700\n  cudaSuccess"
    return f"gemm.cu:{line}: Failure\nExpected equality of these values:\n{compared}"


# A status, a log and seconds. Capitals are tests that did some work before they failed.
LETTERS = {
    ".": ("pass", "", 0.004),
    ":": ("pass", "", 0.9),
    "-": ("skip", "", 0),
    "e": ("xfail", "", 0.004),
    "A": ("fail", traceback(ASSERT, "check(out.cpu())", "ops.py:31: RuntimeError"), 0.03),
    "a": ("fail", seeding(ASSERT), 0.001),
    "I": ("fail", traceback(ADDRESS, "check(out.cpu())", "ops.py:31: RuntimeError"), 0.03),
    "i": ("fail", seeding(ADDRESS), 0.001),
    "j": ("fail", traceback(ADDRESS, "x.cuda()", "ops.py:11: RuntimeError"), 0.003),
    "J": ("fail", traceback(ADDRESS, "y.cuda()", "ops.py:12: RuntimeError"), 0.003),
    "S": ("error", traceback(ADDRESS, "empty_cache()", "conftest.py:5: RuntimeError"), 0.1),
    "R": ("fail", traceback(ADDRESS, "x.cuda()", "ops.py:11: RuntimeError"), 0.07),
    "E": ("xfail", "", 0.05),
    "f": ("fail", ADDRESS, None),
    "M": ("fail", traceback(NO_MEMORY, "kept.append(big())", "ops.py:55: OutOfMemoryError"), 0.4),
    "m": ("fail", traceback(NO_MEMORY, "return x.cuda()", "ops.py:11: OutOfMemoryError"), 0.002),
    "B": ("fail", "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling gemm", 0.05),
    "r": ("fail", "MemoryError: std::bad_alloc: CUDA error (failed to allocate 64 bytes)", 0.001),
    "h": ("fail", "RuntimeError: HIP error: unspecified launch failure", None),
    "z": ("fail", "level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)", None),
    "N": ("fail", "CudaAPIError: [700] Call to cuCtxSynchronize results in UNKNOWN_CUDA_ERROR", 0.1),
    "b": ("fail", "CudaAPIError: [700] Call to cuMemAlloc results in UNKNOWN_CUDA_ERROR", 0.001),
    "d": ("fail", "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED", 0.004),
    "o": ("fail", "RuntimeError: CUDA error: too many resources requested for launch", None),
    "c": ("fail", "ERROR: clFinish failed! (CL_OUT_OF_RESOURCES from copy.cpp:77)", None),
    "q": ("fail", "ERROR: clEnqueueReadBuffer failed! (CL_INVALID_COMMAND_QUEUE from copy.cpp:80)", None),
    "V": ("fail", "vk.waitForFences(device, 1u, &fence): VK_ERROR_DEVICE_LOST at vkCmdUtil.cpp:292", None),
    "v": ("fail", "vk.queueSubmit(queue, 1u, &info, fence): VK_ERROR_DEVICE_LOST at vkCmdUtil.cpp:283", None),
    "g": ("fail", gtest_failure(20, "cudaMalloc(&p, n)"), 0),
    "G": ("fail", gtest_failure(44, "cudaDeviceSynchronize()"), 0.2),
    "T": ("timeout", "", 60),
    "u": ("fail", "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable", 0.1),
    "n": ("fail", "hipErrorNoDevice: no ROCm-capable device is detected", None),
    "k": ("fail", "RuntimeError: CUDA error: no kernel image is available for execution on the device", None),
    "w": ("fail", "mismatch at index 3: got 0, expected 7", None),
    "X": ("fail", "IndexError: the table has no such row", None),
    "p": ("fail", "RuntimeError: the pool has been closed", None),
    "C": ("fail", "kernel.cu:3:9: error: unknown type name 'half'", None),
}  # fmt: skip


def pytest_name(place):
    """Four types for each function, five functions for each module, and not in alphabetical order."""
    dtype = ("f16", "bf16", "f32", "f64")[place % 4]
    return f"test_m{99 - place // 20}::test_op{place // 4}[{dtype}]"


def gtest_name(place):
    return f"Types/Suite{place // 20}.Op{place // 4}/{place % 4}"


def deqp_name(place):
    return f"dEQP-VK.area{place // 40}.group{place // 10}.case_{place % 10}"


def lit_name(place):
    return f"kernels :: ops/t{place}.cu"


def told(story, name=pytest_name, first=0):
    results = [
        {"name": name(place), "status": status, "log": log}
        | ({} if seconds is None else {"duration": seconds})
        for place, (status, log, seconds) in enumerate(map(LETTERS.get, story), first)
    ]
    return json.dumps({"chipboard": 1, "results": results}).encode()

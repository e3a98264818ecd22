"""Builds a test's kernel for every data type and width, runs it, and prints a case line for each result."""

import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from .references import GROUP_SIZE, ITEMS, Array, Problem, problem


class Element(NamedTuple):
    name: str
    opencl: str
    numpy: str
    extension: str | None = None


ELEMENTS = (
    Element("i8", "char", "int8"),
    Element("u8", "uchar", "uint8"),
    Element("i16", "short", "int16"),
    Element("u16", "ushort", "uint16"),
    Element("i32", "int", "int32"),
    Element("u32", "uint", "uint32"),
    Element("i64", "long", "int64"),
    Element("u64", "ulong", "uint64"),
    Element("f16", "half", "float16", "cl_khr_fp16"),
    Element("f32", "float", "float32"),
    Element("f64", "double", "float64", "cl_khr_fp64"),
)
WIDTHS = (1, 2, 3, 4, 8, 16)
SUB_GROUP_OPERATIONS = {"load", "store", "shuffle", "reduce"}
# Elements past the end of the output, which a kernel must leave alone.
GUARD = 16


def program_lines(test: Path, operations: list[str], elements: list[Element]) -> Iterator[str]:
    """One program with a copy of the test's source per type and width: each build costs seconds."""
    vectors, source = Path(__file__).with_name("vectors.h").read_text(), test.read_text()
    yield f"#define ITEMS {ITEMS}\n#define GROUP_SIZE {GROUP_SIZE}"
    yield from (f"#define OP_{name.upper()} {number}" for number, name in enumerate(operations))
    yield from (f"#pragma OPENCL EXTENSION {e.extension} : enable" for e in elements if e.extension)
    for element, width in product(elements, WIDTHS):
        macros = {
            "T": element.opencl,
            "BITS": 8 * np.dtype(element.numpy).itemsize,
            "WIDTH": width,
            "NAME": f"{element.name}x{width}",
        }
        yield from (f"#undef {name}\n#define {name} {value}" for name, value in macros.items())
        yield from (vectors, f'#line 1 "{test.name}"', source)


def launch(queue: cl.CommandQueue, kernel: cl.Kernel, operation: int, given: Problem, out: Array) -> None:
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [
        cl.Buffer(queue.context, flags, hostbuf=data) for data in (given.a, given.b, given.places, out)
    ]
    kernel(queue, (ITEMS,), (GROUP_SIZE,), np.int32(operation), *buffers)
    cl.enqueue_copy(queue, out, buffers[-1])


def check(queue: cl.CommandQueue, kernel: cl.Kernel, operation: int, given: Problem) -> tuple[str, str]:
    """Runs one case, and gives its status and the end of its line."""
    expected = np.append(given.expected, given.b[:GUARD])
    bits = f"u{expected.itemsize}"
    # Every element starts out wrong, so that one which is never written cannot match.
    out = np.append(~given.expected.view(bits), given.b[:GUARD].view(bits)).view(expected.dtype)
    started = time.perf_counter()
    try:
        launch(queue, kernel, operation, given, out)
    except cl.Error as error:
        return "error", f"-- {' '.join(str(error).split())}"
    seconds = time.perf_counter() - started
    wrong = np.flatnonzero(out.view(bits) != expected.view(bits))
    counts = f"matched={out.size - wrong.size} total={out.size} seconds={seconds:.4f}"
    if not wrong.size:
        return "pass", counts
    first = wrong[0]
    return "fail", f"{counts} -- element {first}: got {out[first]!s}, expected {expected[first]!s}"


def sub_group_size(kernel: cl.Kernel, device: cl.Device) -> int:
    size = kernel.get_sub_group_info(
        device, cl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE, (GROUP_SIZE,)
    )
    assert isinstance(size, int)
    return size


def main(test: Path, operations: list[str]) -> int:
    context = cl.create_some_context(interactive=False)
    device, queue = context.devices[0], cl.CommandQueue(context)
    print(f"Device: {device.name} ({device.platform.name})", flush=True)
    in_sub_groups = not SUB_GROUP_OPERATIONS.isdisjoint(operations)
    present = [e for e in ELEMENTS if e.extension in (None, *device.extensions.split())]
    source = "\n".join(program_lines(test, operations, present))
    program = cl.Program(context, source).build("-w -cl-std=CL3.0" if in_sub_groups else "-w")
    failed = False
    for element, width, (number, operation) in product(ELEMENTS, WIDTHS, enumerate(operations)):
        vector = f"{element.name}x{width}"
        if element in present:
            kernel = cl.Kernel(program, vector)
            size = sub_group_size(kernel, device) if in_sub_groups else 1
            given = problem(operation, np.dtype(element.numpy), width, size)
            status, rest = check(queue, kernel, number, given)
        else:
            status, rest = "skip", f"-- the device lacks {element.extension}"
        print(
            f"CHIPBOARD-CASE: {status} {operation}/{vector} type={element.name} width={width} {rest}",
            flush=True,
        )
        failed |= status in ("fail", "error")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
    except cl.Error as error:  # No device, or a failed build, whose log is in the message.
        sys.exit(f"error: {error}")

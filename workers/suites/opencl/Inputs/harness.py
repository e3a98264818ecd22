"""Builds a test's kernel for every data type and width, runs it, and prints a case line for each result.

recovery.py starts it again after a case that ends it.
"""

import os
import sys
from collections.abc import Collection, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pyopencl as cl

from . import pocl
from .references import GROUP_SIZE, ITEMS, Array, Problem, problem
from .stopwatch import COPY_STRIDE, Argument, Stopwatch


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


class Vector(NamedTuple):
    """A type and width, for which there is one kernel."""

    element: Element
    width: int

    @property
    def name(self) -> str:
        return f"{self.element.name}x{self.width}"


class Case(NamedTuple):
    operation: str
    vector: Vector

    @property
    def name(self) -> str:
        return f"{self.operation}/{self.vector.name}"

    def report(self, status: str, rest: str = "") -> None:
        fields = f"type={self.vector.element.name} width={self.vector.width}"
        print(" ".join(f"CHIPBOARD-CASE: {status} {self.name} {fields} {rest}".split()), flush=True)

    def give_up(self, status: str, message: str) -> NoReturn:
        """After an error from the runtime its context may be spoilt, so the others need a new process."""
        self.report(status, f"-- {message}")
        os._exit(1)


class Test:
    """A test's source on the device."""

    def __init__(self, source: Path, operations: list[str]) -> None:
        self._source, self._operations = source, operations
        self._in_sub_groups = not SUB_GROUP_OPERATIONS.isdisjoint(operations)
        self._queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        self._stopwatch = Stopwatch(self._queue.context)
        self._kernels: dict[Vector, cl.Kernel] = {}
        self.device = self._queue.device
        self._options = ["-w", *["-cl-std=CL3.0"] * self._in_sub_groups, *pocl.correct_cpu(self.device)]

    def supports(self, vector: Vector) -> bool:
        return vector.element.extension in (None, *self.device.extensions.split())

    def build(self, vectors: Collection[Vector]) -> None:
        program = cl.Program(self._queue.context, "\n".join(self._program_lines(vectors)))
        program.build(self._options)
        self._kernels |= {vector: cl.Kernel(program, vector.name) for vector in vectors}

    def run(self, case: Case) -> bool:
        """Prints the case's lines, and says whether it did not fail."""
        if not self.supports(case.vector):
            case.report("skip", f"-- the device lacks {case.vector.element.extension}")
            return True
        case.report("start")
        try:
            if case.vector not in self._kernels:
                self.build([case.vector])
            return self._check(case, self._kernels[case.vector])
        except cl.Error as error:
            case.give_up("error", reason_of(error))

    def _program_lines(self, vectors: Collection[Vector]) -> Iterator[str]:
        """One program with a copy of the test's source per type and width."""
        header, source = Path(__file__).with_name("vectors.h").read_text(), self._source.read_text()
        yield f"#define ITEMS {ITEMS}\n#define GROUP_SIZE {GROUP_SIZE}\n#define COPY_STRIDE {COPY_STRIDE}"
        yield from (f"#define OP_{name.upper()} {number}" for number, name in enumerate(self._operations))
        extensions = sorted({element.extension for element, _ in vectors if element.extension})
        yield from (f"#pragma OPENCL EXTENSION {extension} : enable" for extension in extensions)
        for vector in vectors:
            macros = {
                "T": vector.element.opencl,
                "BITS": 8 * np.dtype(vector.element.numpy).itemsize,
                "WIDTH": vector.width,
                "NAME": vector.name,
            }
            yield from (f"#undef {name}\n#define {name} {value}" for name, value in macros.items())
            yield from (header, f'#line 1 "{self._source.name}"', source)

    def _check(self, case: Case, kernel: cl.Kernel) -> bool:
        element, width = case.vector
        given = problem(case.operation, np.dtype(element.numpy), width, self._sub_group_size(kernel))
        expected = np.append(given.expected, given.b[:GUARD])
        bits = f"u{expected.itemsize}"
        # Every element starts out wrong, so that one which is never written cannot match.
        out = np.append(~given.expected.view(bits), given.b[:GUARD].view(bits)).view(expected.dtype)
        inputs = self._launch(case, kernel, given, out)
        wrong = np.flatnonzero(out.view(bits) != expected.view(bits))
        counts = f"matched={out.size - wrong.size} total={out.size}"
        if wrong.size:
            first = wrong[0]
            case.report(
                "fail", f"{counts} -- element {first}: got {out[first]!s}, expected {expected[first]!s}"
            )
        else:
            seconds = self._time(case, kernel, inputs, out.itemsize * width)
            case.report("pass", f"{counts} seconds={seconds:.6g}" if seconds else counts)
        return not wrong.size

    def _launch(self, case: Case, kernel: cl.Kernel, given: Problem, out: Array) -> list[Argument]:
        """Gives the kernel's arguments but for its output."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        buffers = [
            cl.Buffer(self._queue.context, flags, hostbuf=data)
            for data in (given.a, given.b, given.places, out)
        ]
        operation = np.int32(self._operations.index(case.operation))
        running = kernel(self._queue, (ITEMS,), (GROUP_SIZE,), operation, *buffers)
        try:
            running.wait()
            cl.enqueue_copy(self._queue, out, buffers[-1])
        except cl.Error as fault:
            case.give_up("crash", f"The kernel faulted: {fault}")
        return [operation, *buffers[:-1]]

    def _time(self, case: Case, kernel: cl.Kernel, inputs: list[Argument], vector_bytes: int) -> float | None:
        try:
            return self._stopwatch.time(kernel, inputs, vector_bytes)
        except cl.Error as fault:
            case.give_up("crash", f"The kernel faulted while it was timed: {fault}")

    def _sub_group_size(self, kernel: cl.Kernel) -> int:
        if not self._in_sub_groups:
            return 1
        size = kernel.get_sub_group_info(
            self.device, cl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE, (GROUP_SIZE,)
        )
        assert isinstance(size, int)
        return size


def reason_of(error: cl.Error) -> str:
    """Of a failed build, the compiler's first error. What comes before it is the same for every cause."""
    return next((line for line in str(error).splitlines() if "error:" in line), str(error))


def main(source: Path, operations: list[str]) -> int:
    done = set(Path(os.environ.get("CHIPBOARD_CASES_DONE", os.devnull)).read_text().split())
    failed_setups = int(os.environ.get("CHIPBOARD_FAILED_SETUPS", "0"))
    every = (
        Case(operation, Vector(element, width))
        for element, width, operation in product(ELEMENTS, WIDTHS, operations)
    )
    if not (cases := [case for case in every if case.name not in done]):
        return 0
    test = Test(source, operations)
    print(f"Device: {test.device.name} ({test.device.platform.name})", flush=True)
    # One build for all is quickest. Where that fails, each case builds its own.
    vectors = dict.fromkeys(case.vector for case in cases if test.supports(case.vector))
    if vectors and not failed_setups:
        test.build(vectors)
    failed = [case for case in cases if not test.run(case)]
    return 1 if failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
    except cl.Error as error:  # No device, or a failed build, whose log is in the message.
        sys.exit(f"error: {error}")

"""The header that the CUDA, HIP and SYCL tests share, with the host standing in for a device."""

import shutil
import subprocess

import numpy as np
import pytest

from tests.needs import need
from tests.workers.suites.running import SUITES

PROGRAM = r"""
#include <iostream>
#include "cases.hpp"

int main() {
  for (Type type : {F16, BF16, F32, F64}) {
    const Problem problem(ADD, type, 2, 1);
    for (const Elements &elements : {problem.a, problem.b, problem.expected}) {
      for (uint64_t element : elements) std::cout << element << ' ';
      std::cout << std::endl;
    }
  }
  const auto gather = [](Buffers &buffers) {
    const auto *places = reinterpret_cast<const uint32_t *>(buffers.places.data());
    for (int i = 0; i < ITEMS; i++) buffers.out[i] = buffers.a[places[i]];
  };
  Case{GATHER, I8, 1}.check(1, gather);
  Case{GATHER, U8, 1}.check(1, [&](Buffers &buffers) { gather(buffers), buffers.out[17]++; });
  Case{GATHER, BOOL, 1}.check(1, [](Buffers &) {});
  Case{ADD, F32, 4}.check(1, [](Buffers &) { throw std::runtime_error("device\nlost"); });
  return Case::any_failed;
}
"""


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    need(compiler := shutil.which("c++"), "no C++ compiler")
    program = tmp_path_factory.mktemp("harness") / "program"
    command = [compiler, "-std=c++17", "-I", SUITES / "Inputs", "-x", "c++", "-", "-o", program]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    finished = subprocess.run([program], capture_output=True, text=True)
    assert finished.returncode == 1
    return finished.stdout.splitlines()


@pytest.mark.parametrize(("line", "size"), [(0, 2), (6, 4), (9, 8)])
def test_sums_round_as_the_hardware_does(lines, line, size):
    a, b, total = (np.array(text.split(), f"u{size}").view(f"f{size}") for text in lines[line : line + 3])
    assert len(set(a)) > 900
    assert (a + b == total).all()


def test_bfloat16_sums_round_to_nearest_even(lines):
    a, b, total = (np.array(text.split(), "u4") << 16 for text in lines[3:6])
    exact = (a.view("f4") + b.view("f4")).view("u4")
    assert ((exact + 0x7FFF + (exact >> 16 & 1)) >> 16 == total >> 16).all()


def test_case_lines(lines):
    right, one_wrong, untouched, lost = lines[12:]
    assert right.startswith("CHIPBOARD-CASE: pass gather/i8x1 type=i8 width=1 matched=528 total=528 seconds=")
    assert one_wrong.startswith("CHIPBOARD-CASE: fail gather/u8x1 type=u8 width=1 matched=527 total=528 ")
    assert " -- element 17: got " in one_wrong
    assert " fail gather/boolx1 type=bool width=1 matched=16 total=528 " in untouched
    assert lost == "CHIPBOARD-CASE: error add/f32x4 type=f32 width=4 -- device lost"

import shutil

import pytest

from tests.workers.runners.harness import logs, statuses
from workers.config import Config
from workers.runners.catalog import attached_devices, find_suite
from workers.runners.options import Options
from workers.runners.suite_run import run_suite

KERNEL = """\
// RUN: %{{build}} -o %t.out
// RUN: %{{run}} %t.out
#include <cstdio>
__global__ void count(volatile int *value) {{ while (*value != {last}) *value = (*value + 1) % 100; }}
int main() {{
  int *value, got = 0;
  cudaMalloc(&value, sizeof(int));
  cudaMemset(value, 0, sizeof(int));
  count<<<1, 1>>>(value);
  printf("launched: %s\\n", cudaGetErrorName(cudaGetLastError()));
  fflush(stdout);
  cudaMemcpy(&got, value, sizeof(int), cudaMemcpyDeviceToHost);
  return got != {last};
}}
"""


@pytest.mark.skipif(not shutil.which("nvidia-smi") or not shutil.which("nvcc"), reason="needs an NVIDIA GPU")
def test_a_kernel_that_never_ends_is_a_timeout_and_the_next_one_passes(tmp_path):
    devices = [device for device in attached_devices(Config()) if device.vendor == "nvidia"][:1]
    if not devices:
        pytest.skip("needs an NVIDIA GPU")
    (tmp_path / "a_endless.cu").write_text(KERNEL.format(last=-1))
    (tmp_path / "b_finite.cu").write_text(KERNEL.format(last=42))
    named = find_suite(str(tmp_path), Config())
    [outcome] = run_suite(named, Config(), devices, Options(timeout=20, jobs=1), out=tmp_path)
    assert statuses(outcome) == {"a_endless.cu": "timeout", "b_finite.cu": "pass"}
    assert "launched: cudaSuccess" in logs(outcome)["a_endless.cu"]
    assert (outcome.info.error, outcome.info.labels["health.after.answers"]) == (None, "true")

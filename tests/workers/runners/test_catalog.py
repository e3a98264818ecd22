import pytest

from tests.workers.runners.harness import CPU, gpu
from workers.config import load_config
from workers.errors import WorkerError
from workers.runners.catalog import choose_devices, find_suite, suites_for

NVIDIA, AMD = gpu(0), gpu(1, "amd", "gfx90a")


@pytest.mark.parametrize(
    ("attached", "selectors", "expected"),
    [
        ([NVIDIA, AMD, CPU], [], [NVIDIA, AMD]),
        ([CPU], [], [CPU]),
        ([CPU], ["0"], [CPU]),
        ([NVIDIA, AMD, CPU], ["0"], [NVIDIA]),
        ([NVIDIA, AMD, CPU], ["AMD"], [AMD]),
        ([NVIDIA, AMD, CPU], ["cpu", "SM_90", "0"], [CPU, NVIDIA]),
        ([NVIDIA, AMD, CPU], ["card"], [NVIDIA, AMD]),
        ([NVIDIA, AMD, CPU], ["all"], [NVIDIA, AMD, CPU]),
    ],
)
def test_devices_are_chosen(attached, selectors, expected):
    assert choose_devices(attached, selectors) == expected


@pytest.mark.parametrize("selector", ["7", "amd", "gpu", ""])
def test_an_unknown_device_is_an_error_that_lists_the_known(selector):
    with pytest.raises(WorkerError, match=r"Chip \(lab CPU\)"):
        choose_devices([CPU], [selector])


def test_suites_for_a_device(host):
    table = "command = 'true'\nresults = ['a.xml']"
    host.write(
        {
            "bin/nvcc": "#!/bin/sh",
            "bin/mlir-opt": "#!/bin/sh",
            "chipboard.toml": f"""
[suites.for-amd]\n{table}\nrequires = ['gpu-amd || gpu-intel']
[suites.static]\n{table}\nkind = 'compile'""",
        }
    )
    names = [[named.name for named in suites_for(device, load_config())] for device in (NVIDIA, AMD, None)]
    assert names == [["cuda"], ["for-amd"], ["mlir", "openacc", "static"]]


def test_a_name_is_a_suite_before_it_is_a_folder(host):
    host.write({"cuda/a.test": "RUN: true"})
    assert find_suite("cuda", load_config()).built_in
    assert find_suite("./cuda/", load_config()).suite.path == host.folder / "cuda"
    with pytest.raises(WorkerError, match="is a file"):
        find_suite("cuda/a.test", load_config())
    with pytest.raises(WorkerError, match="The suites: opencl"):
        find_suite("missing", load_config())

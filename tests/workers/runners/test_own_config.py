import re

from msgspec.structs import replace

from tests.workers.runners.harness import files, gpu, logs, statuses
from workers.bundle import RunInfo

CONFIG = """
    import lit.formats
    config.name = "Theirs"
    config.suffixes = [".test"]
    config.test_format = lit.formats.ShTest()
    config.substitutions += [("%{run}", ""), ("%param", lit_config.params.get("target", "none"))]"""


def test_each_device_gets_its_parameters_its_pin_and_its_own_scratch_files(host):
    host.write(
        {
            "chipboard.toml": """
                [suites.theirs]
                path = "tests"
                lit = "my-lit"
                lit_args = ["--filter-out", "broken.test$"]
                params = { target = "$CHIPBOARD_CHIPSET/$CHIPBOARD_VARIANT" }
                env = { MODE = "on-$CHIPBOARD_DEVICE_INDEX" }
                toolchain_command = 'echo theircc 3.1; echo more'""",
            "my-lit": "from lit.main import main\nopen('lit-was-mine', 'w')\nmain()",
            "tests/lit.cfg.py": CONFIG,
            "tests/broken.test": "RUN: false",
            "tests/a.test": "RUN: echo %param scratch=%t\nRUN: env",
        }
    )
    outcomes = host.run("theirs", [gpu(0), gpu(1, chipset="sm_80")], info=RunInfo(variant="fast"))
    first, second = (logs(outcome)["a.test"] for outcome in outcomes)
    for log, expected in ((first, "sm_90/fast =GPU-0 MODE=on-0"), (second, "sm_80/fast =GPU-1 MODE=on-1")):
        assert all(word in log for word in expected.split())
    assert len({re.search(r"scratch=\S+", log)[0] for log in (first, second)}) == 2
    assert [result.name for result in outcomes[0].results] == ["Theirs :: a.test"]
    assert outcomes[0].info.error is None
    assert outcomes[0].info.toolchain == "theircc 3.1"
    assert (host.folder / "lit-was-mine").exists()


def test_an_llvm_build_tree_runs_through_its_own_lit_and_is_split_by_kind(host):
    host.write(
        {
            "build/bin/llvm-lit": "from lit.main import main\nmain({'target': 'from-the-tree'})",
            "build/bin/clang": f"#!/bin/sh\necho 'clang version 23.0.0git (llvm.git {'ab' * 20})'",
            "build/test/lit.site.cfg.py": CONFIG,
            "build/test/codegen.test": "RUN: echo %param",
            "build/test/on_host.test": "RUN: echo mlir-runner -e main",
            "build/test/for_cuda.test": "RUN: env LIB=%mlir_cuda_runtime true",
            "build/test/for_rocm.test": "RUN: env LIB=%mlir_rocm_runtime false",
            "build/tools/sycl/test-e2e/lit.site.cfg.py": CONFIG,
            "build/tools/sycl/test-e2e/kernel.test": "RUN: %{run} true",
        }
    )
    on_device, compiled = host.run("build")
    assert statuses(on_device) == {"kernel.test": "pass", "for_cuda.test": "pass"}
    assert statuses(compiled) == {"codegen.test": "pass", "on_host.test": "pass"}
    assert "| from-the-tree" in logs(compiled)["codegen.test"]
    assert compiled.info.toolchain == "clang 23.0.0git+abababababab"


def test_a_config_that_fails_is_a_run_with_an_error(host):
    host.write({"suite/lit.cfg.py": "lit_config.fatal('no sycl_devices given')"})
    [outcome] = host.run()
    assert "no sycl_devices given" in outcome.info.error
    assert (files(outcome), outcome.info.device) == ([], "Card (lab #0)")


PROBING = """
    import subprocess
    probed = subprocess.check_output(["env"], env=config.environment, text=True)
    open(__file__ + ".probed", "w").write(probed)"""
ARC = replace(
    gpu(1, "intel", "intel_gpu_acm_g10"),
    environment={"ZE_AFFINITY_MASK": "1", "ONEAPI_DEVICE_SELECTOR": "level_zero:gpu"},
)


def test_a_config_probes_under_the_pin_and_cannot_lose_it(host, monkeypatch):
    monkeypatch.setenv("HSA_XNACK", "1")
    forgetful = "\n    config.environment = {'PATH': config.environment['PATH']}"
    host.write({"suite/lit.cfg.py": CONFIG + PROBING + forgetful, "suite/a.test": "RUN: env"})
    [outcome] = host.run(devices=[ARC])
    for seen in ((host.folder / "suite/lit.cfg.py.probed").read_text(), logs(outcome)["a.test"]):
        assert {"ZE_AFFINITY_MASK=1", "ONEAPI_DEVICE_SELECTOR=level_zero:gpu", "HSA_XNACK=1"} <= {
            *seen.split()
        }


def test_sycls_suite_gets_the_backend_as_its_parameter_and_sets_the_selector_itself(host):
    site = """
        config.sycl_devices = lit_config.params.get("sycl_devices", "all")
        lit_config.load_config(config, __file__.replace("site.", ""))"""
    words = """
    config.substitutions = [
        ("%{run}", f"env ONEAPI_DEVICE_SELECTOR={config.sycl_devices}"), ("%{run-unfiltered-devices}", "")
    ]"""
    host.write(
        {
            "suite/lit.site.cfg.py": site,
            "suite/lit.cfg.py": CONFIG + PROBING + words,
            "suite/filtered.test": "RUN: %{run} env",
            "suite/unfiltered.test": "RUN: %{run-unfiltered-devices} env",
        }
    )
    [outcome] = host.run(devices=[ARC])
    assert "| ONEAPI_DEVICE_SELECTOR=level_zero:gpu\n" in logs(outcome)["filtered.test"]
    for seen in ((host.folder / "suite/lit.cfg.py.probed").read_text(), logs(outcome)["unfiltered.test"]):
        assert "ZE_AFFINITY_MASK=1\n" in seen
        assert "ONEAPI_DEVICE_SELECTOR" not in seen

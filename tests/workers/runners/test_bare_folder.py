from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.needs import need
from tests.workers.runners.harness import CPU, gpu, logs, statuses
from workers.bundle import RunInfo
from workers.config import ToolchainFolders
from workers.errors import WorkerError
from workers.toolchains import Toolchains, prefix_of

MISSING = "Test requires the following unavailable features: "
RUNS = "RUN: %{run} true"


def test_devices_compile_tests_and_chipsets_get_their_own_runs(host, monkeypatch):
    monkeypatch.setenv("CHIPBOARD_TOKEN", "secret")
    host.write(
        {
            "suite/kernel.test": "RUN: %{run} env",
            "suite/deep/plain.ll": "; RUN: echo one | FileCheck %s\n; RUN: not false\n; CHECK: one",
            "suite/lowering.mlir": "// RUN: echo for %chip %if gfx942 %{is new%} %else %{is other%}",
            "suite/Inputs/data.test": "RUN: false",
            "suite/header.cpp": "int not_a_test;",
        }
    )
    progress = []
    first, second, plain, attached, named = host.run(
        devices=[gpu(0), gpu(1)], chipsets=("gfx942",), on_progress=lambda *step: progress.append(step)
    )

    for index, outcome in enumerate((first, second)):
        assert (outcome.info.kind, outcome.info.device) == ("device", f"Card (lab #{index})")
        assert f"CUDA_VISIBLE_DEVICES=GPU-{index}\n" in logs(outcome)["kernel.test"]
        assert "secret" not in logs(outcome)["kernel.test"]
        assert outcome.info.labels["reproduce"] == f"chipboard run suite --device {index} --only {{test}}"
        assert outcome.info.labels["health.before.ok"] == outcome.info.labels["health.after.ok"] == "true"
        assert outcome.info.key
        assert not outcome.info.partial
    assert (plain.info.kind, plain.info.chipset, plain.info.device) == ("compile", None, None)
    assert [result[:2] for result in plain.results] == [("suite :: deep/plain.ll", "pass")]
    assert "| for sm_90 is other" in logs(attached)["lowering.mlir"]
    assert "| for gfx942 is new" in logs(named)["lowering.mlir"]
    assert (progress[0], progress[-1]) == ((0, 5), (5, 5))
    assert not list(host.folder.glob("suite/**/Output"))


def test_what_is_missing_is_a_skip_that_names_it_and_a_failure_stays_one(host):
    host.write(
        {
            "suite/sycl.cpp": "// REQUIRES: sycl, sg-8\n// RUN: %{build} -o %t\n// RUN: %{run} %t",
            "suite/kernel.cu": "// RUN: %{build} -o %t && %{run} %t",
            "suite/host.mlir": "// RUN: mlir-cpu-runner %s",
            "suite/bindings.py": "# RUN: env LIB=%mlir_cuda_runtime %PYTHON %s",
            "suite/tool.test": "RUN: %{run} true | \\\nRUN: not env A=1 spirv-val",
            "suite/optional.test": "RUN: %{run} true %if clang %{ && clang %s %}",
            "suite/broken.test": "RUN: %{run} echo two | FileCheck %s\nCHECK: three",
            "suite/crash.test": "RUN: %{run} not sh -c 'kill -SEGV $$'",
            "suite/wanted_crash.test": "RUN: %{run} not --crash sh -c 'kill -SEGV $$'",
            "suite/known.test": "XFAIL: gpu\nXFAIL-TRACKER: https://bugs.example/7\nRUN: %{run} false",
            "suite/off.test": f"UNSUPPORTED: sm_90\nUNSUPPORTED-TRACKER: https://bugs.example/8\n{RUNS}",
            "suite/foreign.test": "DEFINE: %{own} = a\nRUN: %{run} %launcher %{own} %{pathsep} %{flags} %t",
            "suite/word.test": "RUN: %{run} echo %sycl_options %t_first %alloc_0 '%in_quotes' %basename_t",
            "suite/defined.mir": "DEFINE: %{opt} = true\nREDEFINE: %{opt} = iree-opt\nRUN: %{run} %{opt}",
            "suite/unset.s": "REQUIRES: shell, target={{.*linux.*}}\nRUN: %{run} env -u A llvm-mc",
            "suite/local/lit.local.cfg": """
                config.available_features.add("local")
                config.required_features += ["local", "aspect-fp16"]""",
            "suite/local/half.test": RUNS,
        }
    )
    [outcome] = host.run()
    log = logs(outcome)
    assert {name: log[name].removeprefix(MISSING) for name in log if log[name].startswith(MISSING)} == {
        "sycl.cpp": "sycl, sg-8",
        "kernel.cu": "cuda-or-hip",
        "host.mlir": "mlir, mlir-runner, cpu",
        "bindings.py": "mlir, mlir-python, mlir-cuda-runtime",
        "tool.test": "spirv-val",
        "defined.mir": "iree-opt",
        "unset.s": "llvm-mc",
        "local/half.test": "aspect-fp16",
    }
    assert {name: status for name, status in statuses(outcome).items() if status != "skip"} == {
        "optional.test": "pass",
        "broken.test": "fail",
        "crash.test": "fail",
        "wanted_crash.test": "pass",
        "known.test": "xfail",
    }
    assert log["foreign.test"] == "Test uses substitutions that are not defined: %{flags}, %launcher"
    assert log["word.test"] == "Test uses substitutions that are not defined: %sycl_options"
    assert log["known.test"].endswith("\nXFAIL-TRACKER: https://bugs.example/7")
    assert log["off.test"].endswith("\nUNSUPPORTED-TRACKER: https://bugs.example/8")


def test_a_space_in_the_folders_name_splits_no_path(host):
    host.write({"my tests/a.test": "RUN: cat %s %S/Inputs/data", "my tests/Inputs/data": ""})
    [outcome] = host.run("my tests")
    assert statuses(outcome) == {"a.test": "pass"}


def test_a_test_that_lit_cannot_start_is_an_error_and_holds_nothing_up(host):
    host.write({"suite/input.test": "RUN: cat < %S/absent", "suite/unfinished.test": "RUN: true \\"})
    (host.folder / "suite/latin.test").write_bytes(b"RUN: echo caf\xe9\n")
    [outcome] = host.run()
    assert statuses(outcome) == dict.fromkeys(("input.test", "latin.test", "unfinished.test"), "error")


def test_each_vendor_builds_with_its_own_compiler(host):
    compiler = '#!/bin/sh\necho "${0##*/} version 6.1.2: $*"'
    host.write({f"bin/{name}": compiler for name in ("nvcc", "hipcc", "icpx")})
    host.write({f"suite/a.{suffix}": "// RUN: %{build} -O2\n// RUN: %{run} true" for suffix in ("cu", "cpp")})
    nvidia, amd = host.run(devices=[gpu(), gpu(1, "amd", "gfx90a", {"sycl-device"})])
    source = host.folder / "suite/a.cu"
    assert f"| nvcc version 6.1.2: -arch=sm_90 -x cu {source} -O2" in logs(nvidia)["a.cu"]
    assert f"| hipcc version 6.1.2: --offload-arch=gfx90a -x hip {source} -O2" in logs(amd)["a.cu"]
    assert logs(nvidia)["a.cpp"] == MISSING + "sycl"
    assert "-fsycl-targets=amdgcn-amd-amdhsa" in logs(amd)["a.cpp"]
    assert (nvidia.info.toolchain, amd.info.toolchain) == ("nvcc 6.1.2", "hipcc 6.1.2, icpx 6.1.2")


def test_a_sycl_test_sees_the_backend_in_use(host):
    host.write(
        {
            "chipboard.toml": "[suites.suite]\npath = 'suite'\nenv.ONEAPI_DEVICE_SELECTOR = 'level_zero:gpu'",
            "suite/a.cpp": f"REQUIRES: level_zero, target-spir\nUNSUPPORTED: opencl\n{RUNS}",
            "suite/a.cl": f"REQUIRES: opencl\n{RUNS}",
        }
    )
    [outcome] = host.run(devices=[gpu(0, "intel", "intel_gpu_pvc", {"sycl-device", "opencl"})])
    assert statuses(outcome) == {"a.cpp": "pass", "a.cl": "pass"}


def test_without_a_device_or_chipset_tests_are_skipped_not_dropped(host):
    host.write({"suite/kernel.test": RUNS, "suite/amd.test": "RUN: echo rocdl %chip"})
    on_none, compiled = host.run(devices=[])
    assert logs(on_none) == {"kernel.test": MISSING + "device"}
    assert logs(compiled) == {"amd.test": MISSING + "chipset-amd"}


def test_cases_and_the_error_survive_megabytes_of_warnings(host):
    host.write(
        {
            "suite/noisy.py": """
                # RUN: %{run} %{python} %s
                noise = "a.cpp:1:1: warning: this is deprecated\\n" * 20_000
                print(noise + "CHIPBOARD-CASE: fail load/f16x2 type=f16 -- 3 of 8 differ")
                print("a.cpp:9:9: error: the real cause\\n" + noise)
                raise SystemExit(1)"""
        }
    )
    [outcome] = host.run()
    assert [result[1:] for result in outcome.results] == [
        ("fail", "a.cpp:9:9: error: the real cause"),
        ("fail", "3 of 8 differ"),
    ]
    assert len(logs(outcome)["noisy.py"]) < 200_000


def test_exact_names_and_filters_make_a_partial_run(host):
    host.write({f"suite/{name}.test": RUNS for name in ("a+b", "a+b.test2", "c")})
    [outcome] = host.run(only=("suite :: a+b.test:case:1",))
    assert (list(statuses(outcome)), outcome.info.partial) == (["a+b.test"], True)
    [outcome] = host.run(filter=r"c\.")
    assert (list(statuses(outcome)), outcome.info.partial) == (["c.test"], True)
    with pytest.raises(WorkerError, match="None of the 3 tests"):
        host.run(filter="nothing")
    host.write({"plain/a.test": "RUN: true"})
    with pytest.raises(WorkerError, match=r"is a device test here.*%\{run\}"):
        host.run("plain", kind="device")


def test_shards_cover_each_run_and_none_is_empty(host):
    host.write({f"suite/{name}.test": RUNS for name in "abc"} | {"suite/compile.test": "RUN: true"})
    shards = [host.run(info=RunInfo(shard=f"{index}/2", key="k")) for index in (1, 2)]
    assert [(o.info.kind, o.info.shard, sorted(statuses(o))) for shard in shards for o in shard] == [
        ("device", "1/2", ["a.test", "c.test"]),
        ("compile", "1/1", ["compile.test"]),
        ("device", "2/2", ["b.test"]),
    ]
    with pytest.raises(WorkerError, match="--key"):
        host.run(info=RunInfo(shard="1/2"))


@pytest.fixture(scope="module")
def llvm():
    programs = Toolchains(ToolchainFolders()).programs
    need({"clang", "mlir"} <= set(programs), "needs clang and MLIR's tools")
    return prefix_of(programs["mlir"])


def test_real_clang_and_mlir(llvm: Path, host):
    host.write(
        {
            "chipboard.toml": f'[toolchains]\nllvm = "{llvm}"',
            "suite/codegen.c": """
                // REQUIRES: amdgpu-registered-target
                // RUN: %clang_cc1 -triple amdgcn-amd-amdhsa -emit-llvm %s -o - | FileCheck %s
                #include <stddef.h>
                size_t width(void) { return sizeof(size_t); } // CHECK: ret i64 8""",
            "suite/lit.local.cfg": 'config.unsupported = "AMDGPU" not in config.root.targets',
            "suite/host.cpp": "// RUN: %clang_cc1 -triple %itanium_abi_triple -fsyntax-only %s",
            "suite/chip.c": "// RUN: %clang_cc1 -triple amdgcn-amd-amdhsa -target-cpu %chip %s",
            "suite/unknown.mlir": '// RUN: mlir-opt %s\n"acc.no_such_op"() : () -> ()',
            "suite/execute.mlir": """
                // RUN: mlir-cpu-runner %s --entry-point-result=i32 | FileCheck %s
                llvm.func @main() -> i32 {
                  %0 = llvm.mlir.constant(42 : i32) : i32
                  llvm.return %0 : i32 // CHECK: 42
                }""",
        }
    )
    executed, compiled, known, future = host.run(devices=[CPU], chipsets=("gfx90a", "gfx9999"))
    assert (statuses(known), logs(future)) == ({"chip.c": "pass"}, {"chip.c": MISSING + "clang-for-chipset"})
    assert statuses(executed) == {"execute.mlir": "pass"}
    assert statuses(compiled) == {"codegen.c": "pass", "host.cpp": "pass", "unknown.mlir": "fail"}
    assert "acc.no_such_op" in next(v.message for v in compiled.results if v.status == "fail")
    assert compiled.info.toolchain.startswith("clang ")
    assert "clang" not in executed.info.toolchain


def test_mlirs_gpu_folders_get_the_switches_that_fit_the_device(host):
    off_unless = "config.unsupported = not config.{}".format
    python = "# RUN: env LIB=%mlir_cuda_runtime %PYTHON %s '%mlir_run_cuda_sm90_tests'"
    host.write(
        {
            "bin/mlir-opt": "#!/bin/sh",
            "lib/libmlir_cuda_runtime.so": "",
            "python_packages/mlir_core/mlir.py": "",
            "suite/lit.local.cfg": off_unless("enable_cuda_runner"),
            "suite/bindings.py": f"{python}\nimport mlir, sys\nprint('on Hopper:', sys.argv[1])",
            "suite/wmma/lit.local.cfg": off_unless("mlir_run_cuda_tensor_core_tests"),
            "suite/sm80/lit.local.cfg": off_unless("mlir_run_cuda_sm80_tests"),
            "suite/sm90/lit.local.cfg": off_unless("mlir_run_cuda_sm90_tests"),
            "suite/future/lit.local.cfg": off_unless("mlir_run_cuda_sm999_tests"),
        }
        | {f"suite/{folder}/a.test": RUNS for folder in ("wmma", "sm80", "sm90", "future")}
    )
    outcomes = host.run(devices=[gpu(0, chipset="sm_75"), gpu(1), gpu(2, chipset="sm_120")])
    passed = [sorted(name for name, status in statuses(o).items() if status == "pass") for o in outcomes]
    assert passed == [
        ["bindings.py", "wmma/a.test"],
        ["bindings.py", "sm80/a.test", "sm90/a.test", "wmma/a.test"],
        ["bindings.py", "sm80/a.test", "wmma/a.test"],
    ]
    assert ["| on Hopper: 1" in logs(outcome)["bindings.py"] for outcome in outcomes] == [False, True, False]


def test_an_overridden_amd_gpu_is_built_for_as_it_claims_and_recorded_as_it_is(host, monkeypatch):
    monkeypatch.setenv("HSA_XNACK", "1")
    host.write(
        {
            "chipboard.toml": "[suites.suite]\npath = 'suite'\nenv.HSA_OVERRIDE_GFX_VERSION = '9.0.10'",
            "suite/a.test": "RUN: echo built for %chip\nRUN: %{run} env",
        }
    )
    partition = replace(gpu(0, "amd", "gfx90c"), pci_address="0000:0a:00.3")
    instance = replace(gpu(1), uuid="MIG-7")
    amd, nvidia = host.run(devices=[partition, instance])
    told = {"CHIPBOARD_CHIPSET=gfx90a", "CHIPBOARD_DEVICE_PCI_ADDRESS=0000:0a:00.0", "HSA_XNACK=1"}
    assert told <= set(logs(amd)["a.test"].split())
    assert "| built for gfx90a" in logs(amd)["a.test"]
    assert (amd.info.chipset, amd.info.driver) == ("gfx90c", "1.2 as gfx90a")
    recorded = {"env.HSA_OVERRIDE_GFX_VERSION": "9.0.10", "env.HSA_XNACK": "1"}
    assert amd.info.labels.items() >= {**recorded, "device.pci_address": "0000:0a:00.0"}.items()
    assert "| built for sm_90" in logs(nvidia)["a.test"]
    assert nvidia.info.driver == "1.2"
    assert " --device MIG-7 " in nvidia.info.labels["reproduce"]

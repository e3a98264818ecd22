import pytest

from workers.config import ToolchainFolders
from workers.toolchains import Toolchains, version_of


@pytest.mark.parametrize(
    ("banner", "version"),
    [
        ("Debian clang version 19.1.7 (3~deb12u1)", "19.1.7"),
        ("LLVM (http://llvm.org/):\n  LLVM version 21.0.0git", "21.0.0git"),
        (
            "nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release 12.4, V12.4.131",
            "12.4.131",
        ),
        ("HIP version: 6.2.41134-65d174c3e\nAMD clang version 18.0.0git", "6.2.41134"),
        ("Intel(R) oneAPI DPC++/C++ Compiler 2025.0.4 (2025.0.4.20241205)", "2025.0.4"),
        ("Ubuntu LLD 18.1.3 (compatible with GNU linkers)", "18.1.3"),
        ("", "unknown"),
    ],
)
def test_versions(host, banner, version):
    host.write({"tool": f"#!/bin/sh\necho '{banner}'"})
    assert version_of(host.folder / "tool") == version


def test_a_named_toolchain_comes_before_path_but_sycls_clang_never_does(host):
    tools = ("bin/clang", "bin/nvcc", "cuda/bin/nvcc", "dpcpp/bin/clang", "dpcpp/bin/clang++")
    host.write(dict.fromkeys(tools, "#!/bin/sh"))
    programs = Toolchains(ToolchainFolders(cuda=host.folder / "cuda", sycl=host.folder / "dpcpp")).programs
    assert {name: str(program.relative_to(host.folder)) for name, program in programs.items()} == {
        "clang": "bin/clang",
        "nvcc": "cuda/bin/nvcc",
        "sycl": "dpcpp/bin/clang++",
    }


def test_features_come_from_what_the_tools_answer(host):
    host.write(
        {
            "bin/clang": """
                #!/bin/sh
                case "$*" in
                  --version) echo clang version 23.1.0;;
                  -print-targets) echo amdgcn;;
                  *-emit-cir*) echo 'module {}';;
                esac""",
            "bin/mlir-opt": "#!/bin/sh\necho LLVM version 23.1.0",
            "bin/mlir-cpu-runner": "#!/bin/sh",
            "lib/libmlir_rocm_runtime.so.23.1": "",
        }
    )
    expected = "clang clangir llvm-23 amdgpu-registered-target mlir mlir-runner mlir-rocm-runtime"
    assert Toolchains(ToolchainFolders()).features == set(expected.split())

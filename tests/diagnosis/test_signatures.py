"""One fault meets tests of other names, types and kernels, and two faults may be worded much alike."""

from itertools import count

import pytest

from app.diagnosis.failures import Category, diagnose, says_nothing
from app.diagnosis.gists import gist_of
from app.domain.status import Status
from tests.diagnosis.lit_logs import command, filecheck, lit_log


def failure(log, name="suite :: dir/some_test.cpp"):
    return diagnose(Status.FAIL, log, "", name)


def gist(log):
    found = failure(log)
    return gist_of(found.signature, found.category)


def built_by_pyopencl(reason):
    failed = " - ".join(["clBuildProgram failed: BUILD_PROGRAM_FAILURE"] * 3)
    device = "<pyopencl.Device 'a processor' on 'a platform' at 0x55d0c0de>"
    return f"pyopencl._cl.RuntimeError: {failed} Build on {device}: error: /tmp/k/a.cl:8:2: {reason}"


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("error: local_scan.cl:8:2: no pairs", "opencl :: local_scan.cl"),
        ("local_scan.cpp:(.text+0x4): undefined reference to `f()'", "e2e :: local_scan.cpp"),
        ("a.cpp:1:2: error: no member named 'group_ballot' in namespace 'sycl'", "e2e :: group_ballot.cpp"),
        ("LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.sdot4", "LLVM :: llvm.amdgcn.sdot4.ll"),
        (lit_log(command("./local_scan.cpp.tmp.out", -11)), "e2e :: local_scan.cpp"),
    ],
    ids=count(),
)
def test_a_test_that_is_named_in_its_error_has_the_signature_of_the_others(log, name):
    assert failure(log, name).signature == failure(log).signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a.c:1:9: fatal error: 'lane.h' file not found", "a.c:1:9: fatal error: 'warp.h' file not found"),
        ("a.c:1:9: fatal error: x/a.h: No such file", "a.c:1:9: fatal error: x/b.h: No such file"),
        ("a.o: undefined reference to `void f<int>(int)'", "a.o: undefined reference to `void g<int>(int)'"),
        (
            "a.c:1:2: error: no member named 'a' in 'v<int>'",
            "a.c:1:2: error: no member named 'b' in 'v<int>'",
        ),
        ("a.o: undefined reference to `v<int>::get()'", "a.o: undefined reference to `v<int>::put()'"),
        ("TypeError: type mismatch in a pointer", "TypeError: type mismatch in an intrinsic"),
        ("TypeError: type mismatch for bias: f16, f32", "TypeError: type mismatch for mask: f16, f32"),
        ("TypeError: no <built-in function add> here", "TypeError: no <built-in function mul> here"),
        ("RuntimeError: kernel launch: no queue", "RuntimeError: kernel build: no queue"),
        ("RuntimeError: unsupported dtype Half", "RuntimeError: unsupported dtype Double"),
        ("a.cu:1:2: error: use of undeclared identifier 'cudaErrorAssert'", "scan failed: cudaErrorAssert"),
        ("scan failed: cudaErrorIllegalAddress", "scan failed: cudaErrorMisalignedAddress"),
        (built_by_pyopencl("no pairs"), built_by_pyopencl("no triples")),
    ],
    ids=count(),
)
def test_what_an_error_is_about_stays_in_its_signature(one, other):
    assert failure(one).signature != failure(other).signature


def test_a_build_error_on_one_line_is_read_as_on_several():
    assert failure(built_by_pyopencl("no pairs")).signature == failure("error: a.cl:1:2: no pairs").signature


@pytest.mark.parametrize("line", ["llc a.ll", "not llc a.ll", "not --crash llc a.ll"])
def test_an_exit_status_names_no_cause(line):
    assert says_nothing(failure(lit_log(command(line, 1))).signature)


def test_a_case_that_only_began_names_no_cause():
    """An older CTest gives no reason for a crash or a timeout, and a known issue must not cover them all."""
    assert says_nothing(failure("[----------] 1 test from Scan\n[ RUN      ] Scan.Sums\n").signature)
    assert failure("Test case 'sums' ended early").message == "Test case 'sums' ended early"


@pytest.mark.parametrize(
    ("check", "near", "difference"),
    [
        ("ld.param.b32 %r1, [f_0];", "ld.param.u32 %r1, [f_0];", "has `.u32` for `.b32`"),
        ("mov.b64 %rd3, 5;", "mov.u64 %rd3, 5;", "has `.u64` for `.b64`"),
        ("v_or_b32_e32 v0, v0, v1", "v_or_b32 v0, v0, v1", "lacks `_e32`"),
        ("st.param.b32 [r0], %r2;", "st.param::func.b32 [r0], %r2;", "has `::func` too"),
        ("add.rn.f32 %", "add.f32 %r3, %r1, %r2;", "lacks `.rn`"),
        ("call {{.*}}@llvm.nvvm.tid.x()", "%4 = call i32 @llvm.nvvm.tid.y()", "has `.y` for `.x`"),
        ("@f(ptr noundef %a, i32 noundef %b)", "call void @f(ptr %0, i32 %1)", "lacks `noundef`"),
        ("call float @g(float %a)", "%0 = tail call nsz arcp float @g(float %a)", "has `nsz arcp` too"),
        ("tail call void @g()", "call void @g() #2", "lacks `tail`"),
        ("EXP 1, %0, offen, implicit $exec", "EXP 1, %0, offen", "lacks `implicit $exec`"),
        (
            "define{{.*}} gpu_kernel void @k",
            "define hidden gpu_entry void @k()",
            "has `gpu_entry` for `gpu_kernel`",
        ),
        (
            'attributes {{.*}}"unsafe"="true"',
            'attributes #0 = { nounwind "strict"="true" }',
            "lacks `unsafe`",
        ),
        ("v_or_b32_e32 [[D:v[0-9]+]], s{{[0-9]+}}", "v_or_b32 v3, s2", "lacks `_e32`"),
        ("KILL [[A]], 0, 7, implicit $exec", "KILL %0, 0, 7", "lacks `implicit $exec`"),
        ("%[[C:.+]] = gpu.const -1 : i8", "%c-1_i8 = gpu.value -1 : i8", "has `gpu.value` for `gpu.const`"),
        # FileCheck's guess is at another instruction.
        ("ld.param.b32 %r1, [f_param_0];", "ld.param.b32 %r1, [f_param_1];", None),
        ("llvm.sext %{{.*}}", "llvm.store %10, %12", None),
        ("v_add_f32 v0, v1, v2", "v_mul_f32 v0, v1, v2", None),
        ("add nuw i32 %a, 1", "sub nsw i32 %a, 2", None),
    ],
)
def test_a_miss_names_the_one_change_from_its_nearest_line(check, near, difference):
    said = f" (the input {difference})" if difference else ""
    assert failure(filecheck(check, near=near)).message == f"CHECK: expected string not found: {check}{said}"


def test_a_changed_modifier_is_one_cause_at_every_width():
    def signature(before, after):
        return failure(filecheck(f"ld.param.{before} %r1", near=f"ld.param.{after} %r1")).signature

    assert signature("b16", "u16") == signature("b64", "u64")
    assert signature("b16", "b32") != signature("b64", "b32")


def test_lines_that_come_late_are_grouped_by_what_came_first():
    def late(check, first):
        return failure(
            f"a.ll:4:8: error: GCN-NEXT: is not on the line after the previous match\n"
            f"; GCN-NEXT: {check}\n  ^\n"
            f"<stdin>:9:2: note: 'next' match was here\n {check}\n ^\n"
            f"<stdin>:8:1: note: non-matching line after previous match is here\n {first}\n^"
        )

    padded = late("s_endpgm", "s_nop 0")
    assert padded.message.endswith("previous match: s_endpgm (the input has `s_nop` first)")
    assert late("s_barrier", "s_nop 1").signature == padded.signature
    assert late("s_endpgm", "s_waitcnt vmcnt(0)").signature != padded.signature


def test_a_check_of_the_same_line_is_compared_with_that_line():
    for check in "ptr noundef %a, i32 %b", "i32 noundef [[B:%.*]])":
        log = filecheck(check, "HOST-SAME", scanned="define void @f(ptr %a, i32 %b)")
        assert failure(log).signature == "expected string not found: the input lacks `noundef`"
    assert "the input" not in failure(filecheck("noundef", "HOST-SAME", scanned="define void @f()")).message


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("AssertionError: Tensor-likes are not close!", "mismatch at 3: got 1, expected 2"),
        (filecheck("v_add_f32"), filecheck("s_load_dword")),
        ("KeyError: dtype('uint8')", "KeyError: dtype('float32')"),
        ("TypeError: run_scan() needs pointer<fp16>", "TypeError: run_sort() needs pointer<bf16>"),
        ("RuntimeError: no kernel for Half", "RuntimeError: no kernel for BFloat16"),
        ("LLVM ERROR: Cannot select: intrinsic %llvm.a.x", "LLVM ERROR: Cannot select: intrinsic %llvm.y"),
        (
            "terminate called after throwing an instance of 'E'\n  what():  no queue",
            "caught exception: no queue",
        ),
    ],
    ids=count(),
)
def test_clusters_that_differ_in_a_name_a_type_or_a_check_are_alike(one, other):
    assert failure(one).signature != failure(other).signature
    assert gist(one) == gist(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("KeyError: 'a'", "NameError: 'a'"),
        ("clFinish failed: CL_INVALID_EVENT", "clFinish failed: CL_INVALID_VALUE"),
        ("launch failed with error -5", "launch failed with error -54"),
        ("a: a.c:9: f: Assertion `is_open' failed.", "a: a.c:9: f: Assertion `has_room' failed."),
        (filecheck("add i8 %a", near="add nuw i8 %0"), filecheck("s_load_dword")),
    ],
    ids=count(),
)
def test_other_errors_codes_and_assertions_are_not_alike(one, other):
    assert gist(one) != gist(other)


def test_only_an_assertion_on_a_result_means_wrong_values():
    assert failure("llc: a.cpp:9: f: Assertion `Mask[i] == Prefix' failed.").category is Category.CRASH

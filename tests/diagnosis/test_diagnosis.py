from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.diagnosis.failures import Category, diagnose
from app.domain.dtypes import UNTYPED, TypeTag
from app.domain.status import FAILING, Status
from tests.diagnosis.lit_logs import EMPTY_INPUT, command, filecheck, lit_log


def failure(log="", message="", name="suite :: dir/some_test.cpp", status=Status.FAIL):
    return diagnose(status, log, message, name)


LIMIT = "Reached timeout of 9 seconds"
MISSED = "CHECK: expected string not found: %1 = call i32 @f() "


HEADER = '  4: target triple = "spir64"\ncheck:3     ~~~~\n  5: \ncheck:3     ~\n  6: '
EMPTY_MODULE = f"{HEADER}!llvm.module.flags = !{{!0}}"


@pytest.mark.parametrize(
    ("line", "category"),
    [
        ("a.cu:12:3: error: use of undeclared identifier 'lane'", Category.COMPILE_ERROR),
        ('a.cu(12): error: identifier "lane" is undefined', Category.COMPILE_ERROR),
        ("a.mlir:4:2: error: expected 3 operands, got 2", Category.COMPILE_ERROR),
        ("a.cu:1:2: error: use of undeclared identifier 'hipErrorOutOfMemory'", Category.COMPILE_ERROR),
        ("LLVM ERROR: Cannot select: intrinsic", Category.COMPILE_ERROR),
        ("element 17: got 3, expected 4", Category.WRONG_VALUES),
        ("AssertionError: Tensor-likes are not close!", Category.WRONG_VALUES),
        ("a.out: a.cpp:9: int main(): Assertion `done' failed.", Category.CRASH),
        ("Memory access fault by GPU node-2 on address 0x7f00.", Category.GPU_FAULT),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", Category.GPU_FAULT),
        ("vk.queueSubmit(): VK_ERROR_DEVICE_LOST", Category.GPU_FAULT),
        ("torch.OutOfMemoryError: HIP out of memory.", Category.OUT_OF_MEMORY),
        ("bash: line 1: nvcc: command not found", Category.MISSING_TOOL),
        ("kernel launch failed: invalid device function", Category.OTHER),
    ],
)
def test_the_telling_line_is_found_wherever_it_is_given(line, category):
    output = f"Device: GPU\n\x1b[31m{line}\x1b[0m\r\nTest FAILED"
    for found in failure(output, "Failed"), failure(lit_log(command("./a", 1, output))), failure("", line):
        assert (found.message, found.category) == (line, category)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("mismatch at 3: got -0.25, expected 1e-05", "mismatch at 977: got nan, expected 0x3f80"),
        ("/a/b/x.cu:1:2: error: no member 'y'", "z.cu:30:4: error: no member 'y'"),
        ("error: cannot open /tmp/a1/x.bin", "error: cannot open /var/b/y.bin"),
        ("a: /s/a.cpp:9: void f(): Assertion `ok' failed.", "b: /s/b.cpp:1: int g(): Assertion `ok' failed."),
        ("Error: \"add\" not implemented for 'Half'", "Error: \"mul\" not implemented for 'Half'"),
        (
            "CHIPBOARD-CASE: fail a/f16x2 width=2 -- element 1: got 3, expected 4",
            "element 9: got 0, expected 1",
        ),
        (filecheck("@a = addrspace(4) constant i32 0"), filecheck("@b ={{.*}} constant i8 1", "GFX9-DAG")),
        (filecheck("add i8 %a", near="add nuw i8 %0"), filecheck("x = shl i32 1", near="x = shl nuw i32 1")),
        (
            filecheck("define{{.*}} void @k(ptr byref", near="define dso_local void @k(ptr noundef byref"),
            filecheck("call i32 @f()", near="call noundef i32 @f()"),
        ),
        (
            filecheck("@_Z1fPu2hf(", near="define void @_Z1fPDh("),
            filecheck(".func _Z1fPu2hf(", near=".func _Z1fPDh("),
        ),
        (filecheck("define void @k", dump=EMPTY_MODULE), filecheck("private constant", dump=EMPTY_MODULE)),
    ],
    ids=count(),
)
def test_one_cause_has_one_signature(one, other):
    assert failure(one).signature == failure(other).signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("error: unknown argument: '-a'", "error: unknown argument: '-b'"),
        ("error: gfx90a lacks f16", "error: gfx90a lacks f64"),
        ("launch failed with error -5", "launch failed with error -54"),
        (filecheck("call @llvm.fma.f32("), filecheck("%0 = getelementptr inbounds")),
        ("clFinish failed with code -5", "clFinish failed with code -36"),
        (
            "Validation Error: [ VUID-vkCmdDraw-None-02699 ] a",
            "Validation Error: [ VUID-vkCmdDraw-None-02700 ] a",
        ),
        (filecheck("add i8 %a", near="add nuw i8 %0"), filecheck("add i8 %a", near="add nsw i8 %0")),
        (filecheck("@_Z1fPu2hf(", near="void @_Z1fPDh("), filecheck("@_Z1fPu2hf(", near="void @_Z1fPf(")),
        (filecheck("define @k", dump=EMPTY_MODULE), filecheck('!0 = !{ptr @k, !"a"}', dump=EMPTY_MODULE)),
        tuple(
            filecheck(check, dump=f"{HEADER}@g = global i8 0\n  7: !llvm.ident")
            for check in ("call @f", "load @g")
        ),
    ],
    ids=count(),
)
def test_different_causes_have_different_signatures(one, other):
    assert failure(one).signature != failure(other).signature


def test_a_tests_own_name_is_masked_unless_it_is_a_plain_word():
    assert failure("Subtest big-copy: FAIL", name="igt@gem@big-copy").signature == "Subtest <test>: FAIL"
    assert failure("failed to load", name="load").signature == "failed to load"


def test_filechecks_message_has_the_check_and_nothing_of_its_input():
    found = failure(filecheck("fadd half"))
    assert (found.message, found.category) == (
        "CHECK: expected string not found: fadd half",
        Category.FILECHECK,
    )


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (lit_log(command("opt", 1, stderr="opt: no such pass"), EMPTY_INPUT), "opt: no such pass"),
        (lit_log(command("env A=1 /bin/opt a", -11), EMPTY_INPUT), "opt was killed by SIGSEGV"),
        (lit_log(command("cc", 0, stderr="a.c:1:1: error: x"), command("./a", 3)), "a exited with status 3"),
        (lit_log(command("./a", 1), command("FileCheck", 1, stderr="<<<<<<\n  1: GPU hang")), "GPU hang"),
        ('a.c:1:1: warning: type mismatch\n  puts("out of memory");\n  ^\nwrong result 3', "wrong result 3"),
        ("Testing half... a: a.c:9: f: Assertion `n' failed.", "a: a.c:9: f: Assertion `n' failed."),
        ("Testing out of memory... OK\nwrong result 3", "wrong result 3"),
        (">   f()\nE   LogicError: in argument 4:\n\na.py:7: LogicError", "LogicError: in argument 4:"),
        (
            "a.cc:9\nExpected equality of these values:\n  actual\n    Which is: 1\n  2",
            "Expected equality of these values: actual Which is: 1 2",
        ),
        (
            "triton.CompilationError: at 2:4:\ndef g(x):\n    tl.h(x)\n    ^\nno such builtin\n\n"
            "The above exception was the direct cause of the following exception:\n\n>   k[1](x)\n"
            "E   triton.CompilationError: at 2:4:\nE   def k(x):\nE       g(x)\nE       ^",
            "CompilationError: no such builtin",
        ),
        (
            "Calling convention disallows byval\nptr @k\n" * 60
            + "llc: error: input module cannot be verified",
            "Calling convention disallows byval",
        ),
        ("def test():\n    catch(OutOfMemoryError)\n>   f()\nE   ValueError: no", "ValueError: no"),
        ('  File "a.py", line 1, in f\n    say("out of memory")\nKeyError: 1', "KeyError: 1"),
        ("got 1, expected 2\nMemory access fault", "Memory access fault"),
        ("a.cc:9: Failure\nValue of: ok\n  Actual: false\n\nnext", "Value of: ok Actual: false"),
        (
            "terminate called after throwing 'E'\n  what(): no\nmore",
            "terminate called after throwing 'E' what(): no",
        ),
        (
            "error: 'expected-error' diagnostics seen but not expected:\n  (frontend): bad flag",
            "error: bad flag",
        ),
        ("/very/long/path/a.c:1:2: error: x", "a.c:1:2: error: x"),
        ("a.cc:3\nFailed\nno device", "Failed no device"),
        ("unknown file\nUninteresting mock call", "Uninteresting mock call"),
        (
            "E   SystemExit: 1\n\nlog        = 'Error: no'\nn          = 3\n\na.py:7: SystemExit",
            "SystemExit: 1",
        ),
        ("[NON-XML-CHAR-0x1B][1;31;49mError: no[NON-XML-CHAR-0x1B][0;39;49m", "Error: no"),
        ("#x1B[1ma.c:1:2: #x1B[0m#x1B[31merror: #x1B[0mx", "a.c:1:2: error: x"),
        ("\\033[31mgot 1, expected 2\\033[0m", "got 1, expected 2"),
        (
            "12:00:01 4: a.cc:9: Failure\n12:00:01 4: Value of: ok\n12:00:01 4:   Actual: false",
            "Value of: ok Actual: false",
        ),
        (">           f()\nE           KeyError: 1\nE            +  where 1 = f()", "KeyError: 1"),
        ("FAILED a.py::test_sum[f16] - KeyError: 'n'", "KeyError: 'n'"),
        ("FAILED [0.1s] a.py::T::b - AssertionError: \nNot equal", "AssertionError: Not equal"),
        ("FAILED a.py::b - CompileError: see below\nk.mlir:1:2: error: bad op", "k.mlir:1:2: error: bad op"),
        ("OpenCL error: clBuildProgram gave -11\nk.cl:1:2: error: no type", "k.cl:1:2: error: no type"),
        ("SKIPPED [1] a.py:3: out of memory\nKeyError: 1", "KeyError: 1"),
        ("2 cases\n7: a.cc:9: Failure\n7: Value of: ok\n7:   Actual: false", "Value of: ok Actual: false"),
        ("TIMEOUT: s :: a (1 of 9)\n" + "step\n" * 50 + f"Exit Code: -9\nTimeout: {LIMIT}", LIMIT),
        ("[rank1]: Traceback:\n[rank1]: KeyError: 1", "KeyError: 1"),
        ("KeyError: 1\n\nDuring handling of the above exception, another:\n\nOSError: no", "OSError: no"),
        ('  File "a.py", line 1\n    assert a == b\nAssertionError', "AssertionError: assert a == b"),
        ("E   RuntimeError: PassManager::run failed\n\nk.py:1:2: error: bad op", "k.py:1:2: error: bad op"),
        (lit_log(command("./a", -6, stderr="ggml.c:9: no such op")), "ggml.c:9: no such op"),
        ("# .---command stderr---\n# | KeyError: 1\n# `------\n# error: command failed", "KeyError: 1"),
        ("test 4\n    Start 4: a\n\n4: Test command: a\n4: KeyError: 1\n1 test failed", "KeyError: 1"),
        ("the tile is too wide\nAborted (core dumped)", "the tile is too wide"),
        ("no cache\n" + "step\n" * 9 + "Aborted (core dumped)", "Aborted (core dumped)"),
        ("no cache\nthe sum is not 4\n1 test failed out of 3", "the sum is not 4"),
        (
            "[ RUN      ] A.a\nout of memory\n[       OK ] A.a\n[ RUN      ] A.b\nError: no queue",
            "Error: no queue",
        ),
        (
            "[ RUN      ] A.a\na.c:1:2: runtime error: overflow\n[       OK ] A.a",
            "a.c:1:2: runtime error: overflow",
        ),
        (
            "[ RUN      ] A.a\nout of memory\n[  SKIPPED ] A.a\n"
            "[ RUN      ] A.b\nError: no queue\n[  FAILED  ] A.b\n[  SKIPPED ] 1 test",
            "Error: no queue",
        ),
        (f"{'-' * 79}\nMalloc\n  Out of memory\n{'-' * 79}\na.cc:3\n{'.' * 79}\nKeyError: 1", "KeyError: 1"),
        (f"ERROR: test_a (T.test_a)\nRuns out of memory.\n{'-' * 70}\nKeyError: 1", "KeyError: 1"),
        ("Exception ignored in: f\nTraceback (last):\n  File a\nOSError: no\nKeyError: 1", "KeyError: 1"),
        ("Error: 3 (got) vs 4 (expected)\nDone", "Error: 3 (got) vs 4 (expected)"),
        ("Error: it was not thrown as expected\nDone", "Error: it was not thrown as expected"),
        ("Checking for mismatches... mismatch at 3\nDone", "Checking for mismatches... mismatch at 3"),
        (
            "Test project /a\n" + "step\n" * 5 + "test 4\n\n4: Test command: a\n4: KeyError: 1\n",
            "KeyError: 1",
        ),
        ("Run a\n" + "2025-01-02T03:04:05.6Z KeyError: 1\n" * 2, "KeyError: 1"),
        ("error: builder for 'a' failed;\n       > KeyError: 1", "KeyError: 1"),
        ("the scan failed\nError: Process completed with exit code 1.", "the scan failed"),
        ("expected 4, got 4\nexpected 4, got 40", "expected 4, got 40"),
        ("error: expected 0.5, got 0.5\nexpected 4, got 5", "error: expected 0.5, got 0.5"),
        (
            "immarg operand is no constant\ni32 %n\nllc: error: 'a': input module cannot be verified",
            "immarg operand is no constant",
        ),
        (
            "Exit Code: 1\n\nCommand Output (stdout):\n--\ngot 1, expected 2\n\n--\n"
            "Command Output (stderr):\n--\n./a # RUN: at line 1\n+ ./a\n",
            "got 1, expected 2",
        ),
        (
            "# | KeyError: 1\n# `---\n# error: command failed with exit status: 1\n# executed command: b",
            "KeyError: 1",
        ),
        ("max error: 1e-9 PASSED\nError: no queue", "Error: no queue"),
        ("Exit Code: -8\n# executed command: ./a\n", "a was killed by SIGFPE"),
        (lit_log(command("a.exe", "0xc0000005")), "a.exe was killed by an access violation"),
        (
            filecheck("%1 = call i32 @f()", near="%5 = call noundef i32 @f()"),
            MISSED + "(the input has `noundef` too)",
        ),
        (filecheck("%1 = call i32 @f()", near="%5 = call i32 @g()"), MISSED.strip()),
        (
            "a.cl:1:2: error: CHECK: expected string not found in input\n// CHECK: %1 = call i32 @f()\n^\n"
            "a.cl:5:2: error: CHECK: expected string not found in input\n// CHECK: ret\n^\n"
            "<stdin>:2:1: note: possible intended match here\n%5 = call noundef i32 @f()",
            MISSED.strip(),
        ),
    ],
    ids=count(),
)
def test_the_cause_is_told_from_what_surrounds_it(log, message):
    assert failure(log).message == message


def test_a_name_that_sounds_like_a_cause_is_none():
    found = failure("In Malloc_OutOfMemory\ngot 1, expected 2", name="hip::Malloc_OutOfMemory")
    assert found.category is Category.WRONG_VALUES


def test_a_files_own_reason_stands():
    assert failure("cleanup failed", "Image differs").message == "Image differs"


@pytest.mark.parametrize(
    "vague",
    [
        "exited with error code 1",
        "collection failure",
        "test setup failure",
        "internal error",
        "Assertion failed",
        "Test case failed. See the output for details.",
        'failed on setup with "file a.py, line 3',
        "unexpected exception",
        "Fixture dependency failed",
        "SystemExit: 1",
        "ValueError: Caught ValueError in DataLoader worker process 0.",
        "mp.ProcessExitedException: process 0 terminated with exit code 1",
        "RuntimeError: Server exited unexpectedly.",
        "ExceptionGroup: scans (2 sub-exceptions)",
        "RuntimeError: The following operation failed in the TorchScript interpreter.",
        "RuntimeError: Compiling has gone wrong. The errors are printed below.",
    ],
)
def test_a_reason_that_fits_any_failure_gives_way_to_the_log(vague):
    for cause in "KeyError: 1", "cleanup failed with EBUSY":
        assert failure(cause, vague).message == failure(f"{vague}\n{cause}", vague).message == cause


def test_a_fixtures_error_has_the_signature_of_a_tests():
    raised = "AssertionError: the pool is closed\nassert 3 == 0"
    log = ">   assert n == 0\n" + "".join(f"E   {line}\n" for line in raised.split("\n")) + "\na.py:7: Error"
    for message in raised, log, f'failed on setup with "{raised}"', f'failed on teardown with "{log}"':
        assert failure(log, message).signature == "AssertionError: the pool is closed"


def test_the_status_decides_where_the_log_does_not():
    assert failure("got 1, expected 2", status=Status.TIMEOUT).category is Category.TIMEOUT
    assert failure("ring gfx_0 timeout", status=Status.TIMEOUT).category is Category.GPU_FAULT
    assert failure("step 1", status=Status.CRASH)[:3] == ("No message (crash)",) * 2 + (Category.CRASH,)
    killed = "Timeout: Reached timeout of 4 seconds\n" + lit_log(command("sleep 9", -9))
    assert failure(killed)[:3] == ("Reached timeout of 4 seconds", "Timed out", Category.TIMEOUT)


@pytest.mark.parametrize(
    ("log", "type_tag"),
    [
        ("Unexpected result for Vector<j,8>[3]: 1", TypeTag.of(["u32"], 8)),
        ("Vector<N4sycl3_V16detail9half_impl4halfE,2>[0]", TypeTag.of(["f16"], 2)),
        ("Vector<N4sycl3_V13ext6oneapi8bfloat16E,2>[0] Vector<d,4>[0]", TypeTag.of(["bf16", "f64"])),
        ("Vector<unsigned short,4>[0]", TypeTag.of(["u16"], 4)),
        ("Testing Vector<i,4>\nVector<6Widget,4>[1]", UNTYPED),
    ],
)
def test_the_failing_type_is_read_from_the_log(log, type_tag):
    assert failure(log).type_tag == type_tag


def test_elements_come_from_the_first_check_that_fell_short():
    assert failure("pass rate: 100% (8/8)\n  pass rate: 75% (6/8)\npass rate: 0% (0/8)").elements == (6, 8)
    assert failure("pass rate: 200% (8/4)").elements is None


PIECES = [
    *(
        "\n",
        "\r",
        "\0",
        "\x1b[",
        "\ud800",
        "é",
        " ",
        ":",
        "1",
        "/",
        "x" * 400,
        "error: ",
        "# | ",
        "^",
        "E   ",
    ),
    *("# executed command: ", "\n# error: command failed with exit status: ", "\n# .---command stderr"),
    *("Exit Code: 1\n", "error: A: expected string not found", "out of memory"),
]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)


@given(st.sampled_from(FAILING), TEXTS, TEXTS, TEXTS)
def test_any_log_gives_short_storable_lines(status, log, message, name):
    found = diagnose(status, log, message, name)
    assert 0 < len(found.message) <= 300
    assert 0 < len(found.signature) <= 200
    assert (found.message + found.signature).isprintable()


def test_a_line_takes_the_category_of_those_around_it_but_not_of_another_case():
    assert failure("AssertionError: the sum\nNot equal to tolerance").category is Category.WRONG_VALUES
    assert failure("Error: no queue\nninja: build stopped: subcommand failed.").category is Category.OTHER
    assert failure("Error: no target\n1 error generated.").category is Category.COMPILE_ERROR
    assert failure("Error: in the scan\n  its residual is 0.3").category is Category.WRONG_VALUES
    assert failure("max diff 0.1").category is Category.OTHER  # a test that passes may end so too
    cases = "CHIPBOARD-CASE: fail a -- no queue\nCHIPBOARD-CASE: fail b -- double free or corruption"
    assert failure(cases, "no queue")[:3] == ("no queue", "no queue", Category.OTHER)


def test_a_ruler_is_no_last_line():
    assert failure("the scan ended\n" + "=" * 40 + "\n...").message == "the scan ended"


@pytest.mark.parametrize(
    "margin",
    [
        *("  ", "\t", "> ", "## ", "31: ", "blas> ", "blas-1  | ", "[ctest] ", "[3] ", "[ada:12] "),
        *("#9 0.41 ", "[1,0]<stderr>:", "[ 15s] ", "(Worker pid=7) ", "  From worker 2: "),
        *("2026-01-02 03:04:05,678 ", "test\tRun\t2026-01-02T03:04:05.6Z ", "Jan  2 03:04:05 ada scan[7]: "),
    ],
)
def test_a_margin_does_not_change_how_a_log_is_read(margin):
    log = lit_log(command("./run", 1, stderr="RuntimeError:\n\nthe queue is gone"))
    with_margin = "\n".join(f"{margin}{line}".rstrip() for line in log.split("\n"))
    found = [diagnose(Status.FAIL, one, "", "a_test") for one in (log, with_margin)]
    assert found[0] == found[1]
    assert found[0].message == "RuntimeError: the queue is gone"


@pytest.mark.parametrize(("old", "new"), [("\n", "\n\n"), ("\n", "    \n"), ("  ", "\xa0 ")])
def test_a_terminals_spacing_does_not_change_how_a_log_is_read(old, new):
    log = "Device 0\na.cc:7: FAILED:\n  REQUIRE( sum == 6 )\nwith expansion:\n  5 == 6\n\nDone\n"
    found = diagnose(Status.FAIL, log.replace(old, new), "", "a_test")
    assert found.message == "REQUIRE( sum == 6 ) with expansion: 5 == 6"

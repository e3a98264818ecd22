from tests.diagnosis.lit_logs import command, lit_log

RULER = "-" * 79


def test_one_search_finds_tests_revisions_and_messages(service):
    for revision in ("abc17", "def"):
        tests = {
            "load17": "PASS",
            "a": ("FAIL", "error: lane 5 is 100% wrong"),
            "b": ("FAIL", "error: lane 17 is 100% wrong"),
        }
        run = service.upload(tests, revision=revision)
    found = service.get("/search", q="17")
    assert [test["name"] for test in found["tests"][0]["tests"]] == ["load17"]
    assert [one["revision"] for one in found["revisions"]] == ["abc17"]
    assert [(one["message"], one["run_id"], one["count"]) for one in found["failures"]] == [
        ("error: lane 17 is 100% wrong", run["id"], 2)
    ]
    assert list(service.results(run, signature=found["failures"][0]["signature"])) == ["a", "b"]
    assert (
        len(service.get("/search", q="0% WRONG")["failures"]),
        service.get("/search", q="l%g")["failures"],
    ) == (1, [])


def test_a_failure_is_counted_over_the_whole_run(service):
    job = {"revision": "r1", "key": "job"}
    service.upload({"a": ("FAIL", "error: bad lane"), "b": ("FAIL", "error: hiccup")}, **job, shard="1/2")
    service.upload({"c": ("FAIL", "error: bad lane")}, **job, shard="2/2")
    service.upload({"b": "PASS"}, **job, shard="1/2", attempt=2, partial=True)
    counts = [service.get("/search", q=text)["failures"][0]["count"] for text in ("bad lane", "hiccup")]
    assert counts == [2, 0]


def chipsets_found(service, text):
    return sorted((one["chipset"], one["category"]) for one in service.get("/search", q=text)["failures"])


def test_a_pasted_error_is_found_on_every_chipset(service):
    miss = (
        "/a.ll:3:1: error: CHECK: expected string not found in input\n; CHECK: fadd contract half %a\n  ^\n"
        "<stdin>:1:1: note: scanning from here\nb\n^\n<stdin>:2:1: note: possible intended match here\n"
        "fadd fast half %0\n^"
    )
    catch = "/ci/a.cc:7: FAILED:\n  REQUIRE( sum == total )\nwith expansion:\n  {} == 6\n"
    for number, chipset in enumerate(("gfx90a", "sm_90")):
        tests = {
            "check": ("FAIL", lit_log(command("FileCheck", 1, stderr=miss))),
            "catch": ("FAIL", catch.format(number)),
            "test_leak_f16": ("FAIL", f"RuntimeError: a leak in Ops.test_leak_f16 of {number} bytes"),
            "fault": ("FAIL", f"Memory access fault by GPU node-{number} on address 0x7f{number}0."),
        }
        service.upload(tests, chipset=chipset)
    for category, texts in {
        "FileCheck mismatch": [miss, command("FileCheck", 1, stderr=miss), miss.split("\n  ^")[0], miss[:59]],
        "wrong values": [catch.format(99).replace("/ci/", "/home/me/src/")],
        "other": ["FAILED t.py::test_add_i8 - RuntimeError: a leak in Math.test_add_i8 of 512 bytes"],
        "GPU fault or hang": [
            "2026-01-02T03:04:05Z \x1b[1mMemory access fault by GPU node-7 on address 0xa.\x1b[0m\nAborted",
            "fault by GPU node-5",
        ],
    }.items():
        for text in (*texts, *(text.replace("\n", " ") for text in texts)):
            assert chipsets_found(service, text) == [("gfx90a", category), ("sm_90", category)], text
    assert chipsets_found(service, "RuntimeError: a fault of another kind") == []


def test_another_unit_ending_or_wrapping_is_the_same_error_but_a_like_beginning_is_not(service):
    fault = "Memory access fault by GPU node-2 (Agent handle: 0x5a) on address 0x7f00. Reason: {}."
    for chipset, size in (("gfx90a", "20 MiB"), ("sm_90", "1.5 GiB")):
        logs = {
            "memory": f"OutOfMemoryError: CUDA out of memory. Tried to allocate {size} on the device",
            "fault": fault.format("Page not present"),
            "blas": "RuntimeError: CUBLAS_STATUS_NOT_SUPPORTED when calling gemm",
            "address": "RuntimeError: CUDA error: an illegal memory access was encountered",
        }
        service.upload({name: ("FAIL", log) for name, log in logs.items()}, chipset=chipset)
    for text, found in {
        "OutOfMemoryError: CUDA out of memory. Tried to allocate 512 bytes on the device": 2,
        "[rank3]: " + fault.format("Unknown"): 2,
        'status 15, "CUBLAS_STATUS_NOT_SUPPORTED"': 2,
        "RuntimeError: CUDA error: an illegal instruction was encountered": 0,
    }.items():
        assert len(chipsets_found(service, text)) == found, text


def test_a_name_is_found_as_its_runner_prints_it_with_its_failures(service):
    printed = {
        "SYCL :: USM/fill.cpp": [
            "FAIL: SYCL :: USM/fill.cpp (12 of 300)",
            "******************** TEST 'SYCL :: USM/fill.cpp' FAILED ********************",
            "/src/sycl/test-e2e/USM/fill.cpp",
            "llvm-lit -v sycl/test-e2e/USM/fill.cpp",
            "https://example.org/sycl/USM/fill.cpp#L12",
            "Failed Tests (1):\n  SYCL :: USM/fill.cpp\n\nTesting Time: 1s",
        ],
        "LLVM::CodeGen::add.ll": ["FAIL: LLVM :: CodeGen/add.ll (1 of 2)", "LLVM :: CodeGen/add.ll"],
        "tests.test_ops.TestMath::test_add[f16-1.5]": [
            "FAILED tests/test_ops.py::TestMath::test_add[f16-1.5] - AssertionError: x[0]",
            "test_ops.py::TestMath::test_add[f16-1.5] FAILED [ 50%]",
            "pytest -x 'tests/test_ops.py::TestMath::test_add[f16-1.5]'",
            "_____ TestMath.test_add[f16-1.5] _____",
        ],
        "test_nn.TestNN::test_conv": [
            "FAIL: test_conv (__main__.TestNN)",
            "test_conv (test_nn.TestNN.test_conv)",
        ],
        "Small/Scan.Max/1, where GetParam() = 4": [
            "[  FAILED  ] Small/Scan.Max/1, where GetParam() = 4 (3 ms)",
            "./scan --gtest_filter=Small/Scan.Max/1",
        ],
        "copy - float": [
            "ctest -R '^copy - float$'",
            "  12 - copy - float (Failed)",
            "3/9 Test  #3: copy - float ......***Failed  0.1 sec",
        ],
        "spec@!opengl 1.1@copy 2d": [
            "spec@!opengl 1.1@copy 2d,Fail",
            "spec/!opengl 1.1/copy 2d: fail",
            "ERROR - Test spec@!opengl 1.1@copy 2d: Crash: See the log",
        ],
        "queues can wait": ["queues can wait\n  on events", f"{RULER}\nqueues can wait\n{RULER}\nq.cpp:4"],
        "graphs run/Given: a copy": [f"{RULER}\ngraphs run\n   Given: a copy\n{RULER}"],
        "dEQP-VK.api.smoke.triangle": [
            "Test case 'dEQP-VK.api.smoke.triangle'..",
            "dEQP-VK.api.smoke.triangle,Fail",
        ],
    }
    others = dict.fromkeys(
        ["SYCL :: Graph/fill.cpp", "Small/Scan.Min/1", "test_nn.TestNN::test_conv3d"], "FAIL"
    )
    others["graphs run/Given: a fill"] = others["spec@!opengl 1.1@copy 3d"] = "FAIL"
    others["tests.test_ops.TestMath::test_add[f32-1.5]"] = "FAIL"
    for chipset in ("gfx90a", "sm_90"):
        service.upload(others | dict.fromkeys(printed, ("FAIL", "got 1, expected 2")), chipset=chipset)
    for name, texts in printed.items():
        for text in texts:
            found = service.get("/search", q=text)
            assert [test["name"] for group in found["tests"] for test in group["tests"]] == [name], text
            assert [(one["chipset"], one["test"]["name"]) for one in found["failures"]] == [
                ("sm_90", name),
                ("gfx90a", name),
            ]


def test_a_file_of_the_same_name_in_another_folder_is_another_test(service):
    service.upload(dict.fromkeys(["LLVM :: CodeGen/AMDGPU/select.ll", "flat :: scan.cu"], "FAIL"))
    for text, found in {
        "FAIL: LLVM :: CodeGen/NVPTX/select.ll (1 of 2)": 0,
        "/src/llvm/test/CodeGen/NVPTX/select.ll": 0,
        "/src/llvm/test/CodeGen/AMDGPU/select.ll": 1,
        "/src/tests/scan.cu": 1,
    }.items():
        assert len(service.get("/search", q=text)["tests"]) == found, text


def test_filechecks_line_finds_the_test_of_its_file_first(service):
    line = "/{}/nvptx/{}.ll:3:1: error: CHECK: expected string not found in input"
    words = ("add", "mul", "sub")
    misses = {word: f"{line.format('ci', word)}\n; CHECK: {word}.f32\n  ^" for word in words}
    service.upload(
        {
            f"LLVM :: nvptx/{word}.ll": ("FAIL", lit_log(command("FileCheck", 1, stderr=miss)))
            for word, miss in misses.items()
        }
    )
    for word in words:
        first, *others = service.get("/search", q=line.format("home", word))["failures"]
        assert (first["test"]["name"], len(others)) == (f"LLVM :: nvptx/{word}.ll", 2)


def test_a_short_a_cut_or_a_lesser_line_finds_its_failure(service):
    sanitizer = "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x{0}0 at pc 0x{0}4"
    logs = {
        "short": "E       assert 17 == 32",
        "key": "E       KeyError: 'sm_90a'",
        "long": "E       MemoryError: the pool is dry. Tried to take 2 GiB",
        "passes": "k.py:3:1: error: 'tt.dot' op has no layout\nRuntimeError: PassManager::run failed",
        "freed": f"{sanitizer.format('5a')}\nSUMMARY: AddressSanitizer: heap-use-after-free a.c:3 in main",
    }
    for chipset in ("gfx90a", "sm_90"):
        service.upload({name: ("FAIL", log) for name, log in logs.items()}, chipset=chipset)
    for text, said in {
        "E       assert 24 == 39": "assert 17",
        "KeyError: \u2018sm_90a\u2019": "KeyError",
        "FAILED other.py::test_big - MemoryError: the pool is dry. Trie...": "the pool",
        "E       RuntimeError: PassManager::run failed": "no layout",
        sanitizer.format("7f3"): "heap-use",
    }.items():
        found = service.get("/search", q=text)["failures"]
        assert [said in one["message"] for one in found] == [True, True], text
    for text in ("KeyError: 'gfx942'", "RuntimeError: PassManager::parse failed", "E   assert spills == 0"):
        assert chipsets_found(service, text) == [], text

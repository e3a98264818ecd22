import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.diagnosis.failures import diagnose
from app.domain.status import STATUSES, Status
from app.errors import BadInput, TooLarge
from app.formats import builder, source
from app.formats.logs import GAP, MAX_LOG
from tests.formats.reading import junit, lit, metrics, outcomes, read, statuses
from tests.formats.samples import SAMPLES, with_output


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_is_told_by_its_content(name):
    report = read(SAMPLES[name])
    assert (report.format, statuses(report)) == (name, ["pass", "fail"])
    assert (report.warnings, report.cut_short) == ([], False)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(name, encoding):
    clean, saved = read(SAMPLES[name]), read(SAMPLES[name].replace("\n", "\r\n").encode(encoding))
    assert (outcomes(saved), saved.logs) == (outcomes(clean), clean.logs)


@pytest.mark.parametrize("name", with_output(""))
def test_raw_control_characters_and_bad_bytes_cost_nothing(name):
    report = read(with_output("OUTPUT")[name].encode().replace(b"OUTPUT", b"\x1b[31m\x00\xff!"))
    assert report.logs[1].strip().removeprefix("\x1b[31m") == "\x00\ufffd!"  # a console loses its colours


@pytest.mark.parametrize("name", with_output(""))
def test_a_long_log_keeps_its_head_its_tail_and_its_cases(name):
    filler = f"{'lane differs ' * 20}\n" * 9_000
    report = read(with_output(f"FIRST\n{filler}CHIPBOARD-CASE: pass middle\n{filler * 3}LAST")[name])
    log = report.logs[1].strip()
    assert (log[:6], log[-5:], log.count(GAP)) == ("FIRST\n", "\nLAST", 1)
    assert len(log) <= MAX_LOG
    assert report.names[2:] == [f"{report.names[1]}:middle"]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_limit_on_results_is_exact(name):
    assert len(read(SAMPLES[name], max_results=2).names) == 2
    with pytest.raises(TooLarge, match="more than 1 results"):
        read(SAMPLES[name], max_results=1)


@pytest.mark.parametrize(
    ("content", "refusal", "cause"),
    [
        (lit(*[("a", "PASS")] * 9000), TooLarge, "more than 100 results"),
        (junit('<testcase name="a"/>' * 9000), TooLarge, "more than 100 results"),
        (lit(*[("a", "PASS")] * 9000)[:-9], BadInput, "JSON is cut off at line 1"),
        (junit('<testcase name="a"/>' * 9000)[:-9], BadInput, "XML is cut off at line 2"),
    ],
    ids=range(4),
)
def test_a_large_file_is_refused_before_it_is_parsed(monkeypatch, content, refusal, cause):
    monkeypatch.setattr(source, "LARGE_FILE", source.CHUNK)
    monkeypatch.delattr(builder.ReportBuilder, "extend")
    with pytest.raises(refusal, match=cause):
        read(content, max_results=100)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (" \n" * 200_000, "white space"),
        ("Segmentation fault\n", "format is not known"),
        ("<html><body>502</body></html>", "root is <html>"),
        ('{"detail": "Not found"}', 'no "tests"'),
        ("=== test session starts ===\n", "--junitxml"),
        (lit(), "no test results"),
        ('<testsuite tests="6" failures="1"/>', "no test results"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_a_file_of_only_failures_gets_a_warning():
    assert "only failures" in read("a,Fail\nb,Crash\n").warnings[0]


def test_logs_past_the_limit_are_left_out_and_those_of_failures_last(monkeypatch):
    monkeypatch.setattr(builder, "MAX_LOGS_NOT_FAILING", 4)
    report = read(lit(("a", "PASS", "one"), ("b", "PASS", "two"), ("c", "FAIL", "three")))
    assert (len(report.names), report.logs) == (3, {0: "one", 2: "three"})
    assert "logs are too large" in report.warnings[0]


def test_failures_past_the_limit_on_logs_keep_their_cause(monkeypatch):
    log = "starting\n" * 50 + "CUDA error: an illegal memory access was encountered\n" + "frame\n" * 50
    monkeypatch.setattr(builder, "MAX_LOGS", len(log))
    report = read(lit(("a", "FAIL", log), ("b", "FAIL", log)))
    first, later = (diagnose(Status.FAIL, report.logs[row], "", report.names[row]) for row in (0, 1))
    assert len(report.logs[1]) < len(log) / 2 and "illegal memory access" in later.message
    assert first[:3] == later[:3]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_hole_anywhere_is_refused_or_makes_the_report_incomplete(name, encoding):
    whole = SAMPLES[name].encode(encoding)
    for at in range(0, len(whole) + 1, 22):
        try:
            report = read(whole[:at] + bytes(4096) + whole[at + 22 :])
        except BadInput:
            continue
        assert report.cut_short and "block of NUL bytes" in report.error


def test_a_hole_is_found_across_windows_and_named_by_its_line(monkeypatch):
    monkeypatch.setattr(source, "CHUNK", 100)
    with pytest.raises(BadInput, match="block of NUL bytes in line 2"):
        read(junit(f'<testcase name="{bytes(64).decode()}"/>'))


def test_a_hole_does_not_give_one_test_the_status_of_another():
    hole = "\0" * 512
    assert outcomes(read(f"a,Pass,1\nb,Pass,1\nbro{hole}ne,Pass,1\nd,Fail,1\n")) == [
        *(("a", "pass"), ("b", "pass"), ("d", "fail"))
    ]
    log = (
        f'#beginTestCaseResult a\n <Text>{hole}\n<Result StatusCode="Pass">\n#endTestCaseResult\n#endSession'
    )
    assert outcomes(read(log)) == [("a", "crash")]


def test_a_short_hole_that_takes_a_test_is_told_from_zeros_that_a_test_printed():
    nuls = "\0" * 20

    def lit_log(second, output=""):
        failure = f"FAIL: s :: c (3 of 3)\n{'*' * 20} TEST 's :: c' FAILED {'*' * 20}\n{output}\n{'*' * 20}"
        start = "-- Testing: 3 tests, 1 workers --\nPASS: s :: a (1 of 3)"
        return f"{start}\n{second}\n{failure}\n\nTesting Time: 1s\n"

    for damaged in (
        lit_log(f"{nuls}3)"),
        lit_log(f"PASS: s :: {nuls} (2 of 3)"),
        junit(f'<testcase name="a{nuls}"/>'),
    ):
        assert "block of NUL bytes" in read(damaged).error
    assert read(lit_log("", output=nuls)).error is None


def assert_report_or_refusal(content):
    try:
        report = read(content)
    except (BadInput, TooLarge) as refusal:
        assert str(refusal).encode().endswith(b".")
        return
    rows = len(report.names)
    assert rows == len(report.statuses) == len(report.durations) > 0
    assert all(report.names) and max(report.statuses) < len(STATUSES)
    assert all(math.isnan(value) or 0 <= value < math.inf for value in report.durations)
    sparse = [report.logs, report.messages, metrics(report), report.type_tags, report.elements]
    assert all(0 <= row < rows for column in sparse for row in column)
    json.dumps(
        [report.names, report.warnings, report.device, sparse], allow_nan=False, ensure_ascii=False
    ).encode()


FRAGMENTS = [
    *(b"\\ud800", b"\\", b'"', b"&#0;", b"&#xD800;", b"<", b"]]>", b"<a>", b"[", b"{", b"}", b",", b"\n"),
    *(b"null", b"NaN", b"1e999", b"-1", b"\nCHIPBOARD-CASE: fail x width=4\n", b"\n#endSession", b"\xff"),
]
EDITS = st.tuples(st.integers(0, 999), st.integers(0, 12), st.sampled_from(FRAGMENTS) | st.binary(max_size=4))


@settings(max_examples=400)
@given(st.sampled_from(list(SAMPLES.values())), st.lists(EDITS, min_size=1, max_size=3))
def test_a_damaged_file_gives_a_report_or_a_refusal(sample, edits):
    content = sample.encode()
    for place, length, fragment in edits:
        start = place * len(content) // 1000
        content = content[:start] + fragment + content[start + length :]
    assert_report_or_refusal(content)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_anywhere_gives_a_report_or_a_refusal(name):
    for end in range(0, len(SAMPLES[name]), 3):
        assert_report_or_refusal(SAMPLES[name][:end])


KEYS = st.sampled_from(
    (  # noqa: SIM905
        "elapsed output metrics time failures skipped subtests out end duration elements dtypes width log "
        "timestamp real_time time_unit run_name run_type error_occurred family_index"
    ).split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=100)
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=3))
def test_fields_of_any_type_give_a_report_or_a_refusal(fields):
    for document in (
        {"tests": [{"name": "a", "code": "PASS"} | fields] * 2},
        {"tests": {"a": {"result": "pass"} | fields}},
        {"testsuites": [{"testsuite": [{"name": "a", "status": "RUN"} | fields] * 2}]},
        {"chipboard": 1, "results": [{"name": "a", "status": "pass"} | fields] * 2},
        {"benchmarks": [{"name": "a", "real_time": 1} | fields] * 2},
        {"cmd": "a", "results": fields},
    ):
        assert_report_or_refusal(json.dumps(document))

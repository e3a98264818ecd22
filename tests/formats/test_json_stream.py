import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import BadInput, TooLarge
from app.formats import json_stream, source
from tests.formats.reading import lit, read

AWKWARD = st.lists(st.sampled_from(["\\", '"', "}, {", '},{"', "\x00", "é", "\n", "a", "u0041"]), max_size=40)


@settings(max_examples=60)
@given(st.lists(AWKWARD.map("".join), min_size=1, max_size=8), st.integers(48, 200))
def test_where_the_window_ends_changes_nothing(texts, window):
    tests = [(f"t{text}", "FAIL", f"log{text}") for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK", window)
        patch.setattr(json_stream, "CHUNK", window)
        report = read(lit(*tests))
    assert [(name, "FAIL", report.logs[row]) for row, name in enumerate(report.names)] == tests


def test_a_lone_surrogate_is_replaced_and_a_pair_is_kept():
    report = read(lit(("a\x00\ud800", "PASS"), ("\U0001f600", "PASS")))
    assert report.names == ["a\x00\ufffd", "\U0001f600"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"tests": [\n{"name": "a", "co', "cut off at line 2, column 18"),
        ('{"tests": [\n{"name": "a", "elapsed": nu', "cut off at line 2, column 28"),
        ('{"tests": [\n{"name": "a", "code": "PASS"}]', "cut off at line 2, column 31"),
        ('{"tests": [\n{"name": "a" "code": "PASS"}]}', "malformed at line 2, column 14"),
        ('{"tests": [\n{"name": "C:\\x", "code": "PASS"}]}', "line 2, column 13: a string has an invalid"),
        ('{"tests": [\n{"name": "a"}]}', "line 2, column 1 .* field `code`"),
        (lit(("a", "PASS")) + "\n{}", "More text follows the end of the JSON, at line 2"),
        ('{"tests":' + "[" * 200_000, "nested more than"),
    ],
    ids=range(8),
)
def test_a_refusal_says_where(content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_one_huge_entry_is_refused(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_VALUE_CHARS", 1000)
    with pytest.raises(TooLarge, match="too large"):
        read(json.dumps({"tests": [{"metrics": [{}] * 200_000}]}))

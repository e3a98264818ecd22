import re
from importlib.resources import files

import pytest
import xxhash

from app.diagnosis import kinds as kinds_module
from app.diagnosis import signatures
from app.diagnosis.failures import Category, diagnose, diagnose_again, stand_in
from app.diagnosis.finder import Rank, Scan
from app.diagnosis.rules import kinds, line_files, line_rules, masks, rules_version
from app.domain.status import Status
from tests.diagnosis.lit_logs import command, lit_log

# The rules as they were when they got their version.
FINGERPRINTS = {
    1: "4716fd52",
    2: "e7df3789",
    3: "5014e5a0",
    4: "a94ecc81",
    5: "a94ecc81",
    6: "583f56f6",
    7: "d8edfcf8",
    8: "90cd47c6",
    9: "9115cfd9",
    10: "1701eafc",
    11: "999644d8",
}

RULES = [rule for rank in Rank for rule in getattr(line_rules(), rank.name.lower())]
each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: (rule.gives or rule.example)[:40])
each_start = pytest.mark.parametrize(
    "rule", [*line_rules().start, *line_rules().title], ids=lambda rule: rule.example[:40]
)


def failure(log, message=""):
    return diagnose(Status.FAIL, log, message, "suite :: a_test")


def test_a_change_to_the_rules_raises_their_version():
    folder = files("app.diagnosis.rules")
    text = "".join(file.read_text() for file in (*line_files(), folder / "kinds.toml", folder / "masks.toml"))
    fingerprint = xxhash.xxh32_hexdigest(re.sub(r"(?m)^(?:#.*|version = .*)?\n", "", text).encode())
    assert FINGERPRINTS.get(rules_version()) == fingerprint, (
        f"Raise the version in lines.toml, and add it to FINGERPRINTS with {fingerprint!r}."
    )


@each_rule
def test_a_rule_reads_its_example(rule):
    output = f"Device 0\n\n{rule.example}\n\nDone"
    assert Scan(output).first(*Rank).rule == rule
    for log in output, lit_log(command("./run", 1, stderr=output)):
        found = failure(log)
        assert found.message == (rule.gives or rule.example)
        assert rule.category in (None, found.category)


@each_rule
def test_a_stored_failure_is_read_again_to_the_same_cause(rule):
    first = failure(rule.example)
    assert diagnose_again(Status.FAIL, rule.example, first.message, "a_test")[:3] == first[:3]
    assert diagnose_again(Status.FAIL, "", first.message, "a_test").signature == first.signature
    assert failure(stand_in(Status.FAIL, rule.example, "", "a_test"))[:3] == first[:3]


@pytest.mark.parametrize("rule", line_rules().ignore, ids=lambda rule: rule.example[:40])
def test_an_ignored_line_would_have_been_taken_for_a_failure(rule):
    assert failure(f"{rule.example}\nthe scan failed")[:3:2] == ("the scan failed", Category.OTHER)
    assert failure(f"{rule.example[-20:]}\nthe scan failed").message != "the scan failed"


@pytest.mark.parametrize("rule", line_rules().harmless, ids=lambda rule: rule.example[:40])
def test_a_harmless_line_is_told_by_its_end(rule):
    assert failure(f"{rule.example}\nthe scan failed")[:3:2] == ("the scan failed", Category.OTHER)
    assert failure(f"{rule.example[:30]}\nthe scan failed").message != "the scan failed"


@pytest.mark.parametrize("rule", line_rules().mention, ids=lambda rule: rule.example[:40])
def test_a_root_cause_that_is_only_named_is_none(rule):
    assert failure(rule.example)[:3:2] == (rule.example, Category.OTHER)
    assert failure(f"KeyError: 1\n{rule.example}").message == "KeyError: 1"


@pytest.mark.parametrize("rule", line_rules().follows, ids=lambda rule: rule.example[:40])
def test_what_follows_from_an_error_gives_way_to_one_just_above(rule):
    early = "Failed to map the buffer"
    assert failure(f"{early}\nDevice 0\n{rule.example}").message == early
    assert failure(early + "\nDevice 0" * 9 + f"\n{rule.example}").message == rule.example
    assert failure(f"{rule.example}\n{early}").message == rule.example


@each_start
def test_a_clue_above_the_start_gives_way_to_what_went_wrong_after_it(rule):
    early = "Failed to set the clock"
    for later in "Error: no queue", "Segmentation fault":
        assert failure(f"{early}\n{rule.example}\n{later}").message == later
        assert failure(f"{early}\nDevice 0\n{later}").message == early
        assert failure(f"{early}\nscan FAILED\n{rule.example}\n{later}").message == early
    assert failure(f"{early}\n{rule.example}\n1 test failed").message == early


@each_start
def test_an_error_of_an_api_above_the_start_gives_way_only_to_a_cause(rule):
    probe, wrong = "peer: invalid device ordinal", "mismatch at 3"
    assert failure(f"{probe}\n{rule.example}\n{wrong}")[:3:2] == (wrong, Category.WRONG_VALUES)
    assert failure(f"{probe}\nDevice 0\n{wrong}").message == probe
    assert failure(f"{probe}\n{rule.example}\nError: no queue").message == probe


@pytest.mark.parametrize("rule", line_rules().doubt, ids=lambda rule: rule.example[:40])
def test_a_doubt_counts_only_near_the_end(rule):
    assert failure(f"{rule.example}\nDone\n1 test failed").message == rule.example
    assert failure(rule.example + "\nDone" * 3).message == "Done"


@pytest.mark.parametrize("kind", kinds(), ids=lambda kind: kind.examples[0][:40])
def test_a_kind_gives_its_examples_their_category(kind, monkeypatch):
    assert {failure(log).category for log in kind.examples} == {kind.category}
    monkeypatch.setattr(kinds_module, "kinds", lambda: [one for one in kinds() if one is not kind])
    monkeypatch.setattr(kinds_module, "_rules_over", kinds_module._rules_over.__wrapped__)
    assert kind.category not in {failure(log).category for log in kind.examples}


@pytest.mark.parametrize("mask", masks(), ids=lambda mask: mask.alike[0][:40])
def test_a_mask_makes_its_lines_alike(mask, monkeypatch):
    assert len({failure(line).signature for line in mask.alike}) == 1
    monkeypatch.setattr(signatures, "masks", lambda: [one for one in masks() if one is not mask])
    monkeypatch.setattr(signatures, "_masks", signatures._masks.__wrapped__)
    monkeypatch.setattr(signatures, "_mask", signatures._mask.__wrapped__)
    assert len({failure(line).signature for line in mask.alike}) > 1

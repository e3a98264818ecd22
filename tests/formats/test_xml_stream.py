import pytest

from app.errors import BadInput, TooLarge
from app.formats import source, xml_stream
from tests.formats.reading import junit, outcomes, read


@pytest.mark.parametrize("window", [*range(70, 80), 2**17])
def test_forbidden_characters_come_back_wherever_the_window_ends(monkeypatch, window):
    monkeypatch.setattr(source, "CHUNK", window)
    case = f'<testcase name="a&#0;\x01"><failure>{"&#x1B;[0m&#27;" * 20}&#xD800;\uffff</failure></testcase>'
    report = read(junit(case))
    assert (report.names, report.logs[0]) == (["gpu::a\x00\x01"], "\x1b[0m\x1b" * 20 + "\ufffd\ufffd")


def test_the_declared_encoding_is_used():
    content = junit('<testcase name="größe"/>').replace("UTF-8", "ISO-8859-1")
    assert read(f"\n{content}".encode("latin-1")).names == ["gpu::größe"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<testsuite>\n<testcase name="a"/><testc', "cut off at line 2, column 27"),
        ("<testsuite>\n<testcase></testsuite>", "malformed at line 2, column 13: mismatched tag"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>', "DOCTYPE"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><testsuite>&e;</testsuite>', "DOCTYPE"),
        ("<testsuite>" * 200_000, "nested more than 100 deep"),
        ("<testcase>" * 200_000, "nested more than 100 deep"),
        ('<?xml version="1.0" encoding="zlib"?><testsuite/>', "encoding zlib"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_an_endless_tag_is_refused(monkeypatch):
    monkeypatch.setattr(xml_stream, "MAX_TAG_BYTES", 1000)
    with pytest.raises(TooLarge, match="tag at line 2"):
        read(junit(f'<testcase name="{"a" * 500_000}"/>'))


def test_a_failure_per_element_does_not_cost_the_result(monkeypatch):
    monkeypatch.setattr(xml_stream, "REPEATS_WEIGHT", 2000)
    monkeypatch.setattr(xml_stream, "MAX_WEIGHT", 4000)
    case = f'<testcase name="a">{"<failure>off</failure>" * 100}<system-out>end</system-out></testcase>'
    report = read(junit(case))
    assert (outcomes(report), report.logs[0][-7:]) == ([("gpu::a", "fail")], "off\nend")

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from app.pages.logs import excerpt


def shown(log, message=None):
    return list(excerpt(log, message, failed=True).shown())


@pytest.mark.parametrize(
    ("log", "lines"),
    [
        ("a <b>\r\nc\r\n", ["a &lt;b&gt;", "c"]),
        ("\x1b[1;31mred\x1b[0m plain", ['<span class="bold c1">red</span> plain']),
        ("\x1b[32mone\ntwo\x1b[m", ['<span class="c2">one</span>', '<span class="c2">two</span>']),
        ("\x1b[38;2;255;0;0;44m<i>", ['<span class="c1">&lt;i&gt;</span>']),
        ("\x1b]8;;javascript:x\x1b\\link\x1b]8;;\x1b\\", ["link"]),
        ("", []),
    ],
)
def test_colours_become_classes_and_the_rest_stays_text(log, lines):
    assert shown(log) == [f"<span>{line}</span>" for line in lines]


def test_the_telling_line_is_marked_even_if_the_message_is_reworded():
    log = "start\nt.cl:3:1: error: CHECK: expected string not found in input\n// CHECK: x"
    assert [line.startswith("<mark>") for line in shown(log, "CHECK: not found: x")] == [False, True, False]


@given(
    st.lists(st.sampled_from(["\x1b", "[", "]", "8", "38", "5", "2", "²", ";", "m", "<i>", "\r", "\n", "\\"]))
)
def test_any_escape_codes_give_only_spans(pieces):
    page = html.fromstring(f"<pre>{''.join(shown(''.join(pieces)))}</pre>")
    assert {element.tag for element in page.iterdescendants()} <= {"span", "mark"}

import pytest
from lxml import html

from app.settings import sqlite_url
from tests.histories import fails


@pytest.fixture
def database_url(tmp_path):
    return sqlite_url(tmp_path)


def upload(service, failing, passing=(), expected=(), **query):
    rows = (
        dict.fromkeys(passing, "Pass")
        | dict.fromkeys(failing, "Fail")
        | dict.fromkeys(expected, "ExpectedFail")
    )
    return service.upload("".join(f"{name},{word},0.1\n" for name, word in rows.items()).encode(), **query)


def families(service, run, **query):
    return service.items(f"/runs/{run['id']}/families", **query)


def numbered(pattern, count):
    return [pattern.format(number) for number in range(count)]


COPIES = [
    name for kind in ("core", "dedicated", "sparse") for name in numbered(f"dEQP-VK.api.copy.{kind}.n{{}}", 9)
]
SHUFFLES = numbered("dEQP-VK.subgroups.shuffle.compute.n{}", 12)
BLITS, CLIP = numbered("dEQP-GLES3.functional.fbo.blit.rect.n{}", 9), "dEQP-GLES3.functional.clipping.wide"
PRECISIONS = [
    name
    for op in ("pow", "tanh", "sin", "cos", "log")
    for name in numbered(f"dEQP-VK.glsl.precision.{op}.n{{}}", 4)
]
WORKING = numbered("dEQP-VK.api.view.n{}", 30) + numbered("dEQP-VK.ssbo.layout.n{}", 30)


@pytest.mark.parametrize(
    ("failing", "passing", "expected"),
    [
        (COPIES + SHUFFLES, WORKING, [("dEQP-VK.api.copy", 27), ("dEQP-VK.subgroups.shuffle.compute", 12)]),
        (COPIES + SHUFFLES, [], [("dEQP-VK.api.copy", 27), ("dEQP-VK.subgroups.shuffle.compute", 12)]),
        ([COPIES[0], SHUFFLES[0]], WORKING, [(COPIES[0], 1), (SHUFFLES[0], 1)]),
        (
            ["spec@arb_a@draw", "spec@arb_a@draw@red 1.0", "spec@arb_a@draw@blue", "spec@arb_b@x", "glx@y"],
            numbered("spec@arb_a@other{}", 9),
            [("spec@arb_a@draw", 3), ("glx@y", 1), ("spec@arb_b@x", 1)],
        ),
        (
            [*numbered("Sizes/Gemm.Small/{}", 4), "Scan.Long", "Scan.Short"],
            [*numbered("Sizes/Gemm.Large/{}", 4), "Sort.Long"],
            [("Sizes/Gemm.Small", 4), ("Scan", 2)],
        ),
        (
            numbered("tests.ops::test_sum[{}-half]", 3) + numbered("tests.ops::test_sort[{}]", 2),
            numbered("tests.ops::test_sum[{}-float]", 9) + numbered("tests.ops::test_abs[{}]", 40),
            [("tests.ops::test_sum", 3), ("tests.ops::test_sort", 2)],
        ),
        (
            [*BLITS, *numbered("dEQP-GLES3.functional.fbo.msaa.x4.n{}", 3), CLIP],
            numbered("dEQP-GLES3.functional.fbo.color.n{}", 9),
            [("dEQP-GLES3.functional.fbo.blit.rect", 9), ("dEQP-GLES3.functional.fbo.msaa.x4", 3), (CLIP, 1)],
        ),
        (
            PRECISIONS[:8],
            PRECISIONS[8:] + WORKING,
            [("dEQP-VK.glsl.precision.pow", 4), ("dEQP-VK.glsl.precision.tanh", 4)],
        ),
        (["case1", "case10", "case11"], ["case2"], [("case1", 1), ("case10", 1), ("case11", 1)]),
        ([], WORKING, []),
    ],
    ids=[
        "dEQP",
        "only failures",
        "unrelated",
        "piglit",
        "GoogleTest",
        "pytest",
        "a main part",
        "whole parts",
        "nothing shared",
        "none",
    ],
)
def test_failures_are_grouped_by_what_their_names_share(service, failing, passing, expected):
    run = upload(service, failing, passing)
    found = families(service, run)
    assert [(one["name"], one["count"]) for one in found] == expected
    members = [
        service.results(run, directory=one["directory"], status="failing")
        if one["directory"]
        else [one["name"]]
        for one in found
    ]
    assert sorted(name for names in members for name in names) == sorted(failing)


def test_a_word_that_only_the_failures_have_is_given(service):
    groups = numbered("dEQP-VK.image.store.g{}", 8)
    names = [f"{group}.{kind}_buffer" for group in groups for kind in ("sparse", "plain", "linear")]
    [found] = families(service, upload(service, names[::3], names + WORKING))
    assert (found["name"], found["count"], found["executed"]) == ("dEQP-VK.image.store", 8, 24)
    assert found["words"] == ["sparse"]


def test_expected_failures_count_on_request_and_show_their_age(service):
    upload(service, [], WORKING + SHUFFLES, COPIES, revision="r1")
    upload(service, SHUFFLES, WORKING, COPIES, revision="r2")
    run = upload(service, [], WORKING, COPIES + SHUFFLES, revision="r3")
    assert families(service, run) == []
    assert [one["count"] for one in families(service, run, expected=True)] == [27, 12]
    page = html.fromstring(service.http.get(f"/runs/{run['id']}/families?expected=true").text)
    old, newer = page.xpath("//*[@id='families']//li")
    assert "r1" in old.text_content() and "never worked" in old.text_content()
    assert "r2" in newer.text_content() and "never worked" not in newer.text_content()
    assert "12 tests" in service.http.get(newer.xpath(".//a/@href")[0]).text


def test_the_panel_is_for_failures_with_no_message(service):
    silent, telling = upload(service, SHUFFLES, WORKING), service.upload(fails(SHUFFLES))
    shown = [service.http.get(f"/runs/{run['id']}/families?panel=true").text for run in (silent, telling)]
    assert ["subgroups.shuffle" in text for text in shown] == [True, False]


def test_expected_failures_are_explained_on_request(service):
    upload(service, [], WORKING, SHUFFLES, chipset="a618", revision="r1")
    upload(service, [], WORKING + SHUFFLES, chipset="a660", revision="r1")
    assert service.items("/explain", suite="kernels") == []
    [found] = service.items("/explain", suite="kernels", expected=True)
    assert (found["factors"], found["tests"], found["failed"]) == ({"chipset": "a618"}, 12, 12)
    assert len(service.items("/matrix", suite="kernels", explanation=found["id"], expected=True)) == 12


def test_a_typed_test_that_fails_in_every_type_is_one_family(service):
    names = [f"Scan/{number}.{test}" for number in range(6) for test in ("Small", "Large", "Empty")]
    run = service.upload({name: "FAIL" if "Large" in name else "PASS" for name in names})
    [family] = service.items(f"/runs/{run['id']}/families")
    assert (family["name"], family["count"], family["words"]) == ("Scan", 6, ["Large"])

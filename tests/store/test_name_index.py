import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyroaring import BitMap

from app.store import name_index
from app.store.name_index import NameIndex


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SYCL :: Basic/half.cpp", ["SYCL :: ", "SYCL :: Basic/"]),
        ("cuda :: copy.cu:global/f32x4", ["cuda :: ", "cuda :: copy.cu:", "cuda :: copy.cu:global/"]),
        ("dEQP-VK.api.smoke", ["dEQP-VK.", "dEQP-VK.api."]),
        ("spec@arb_sync@timeout-1.0", ["spec@", "spec@arb_sync@"]),
        ("ops.TestAdd::test_add[a/b.c]", ["ops.TestAdd::"]),
        ("plain", []),
    ],
)
def test_directories_of_a_name(name, expected):
    index, found = NameIndex([name]), [""]
    while inside := index.directories_in(found[-1]):
        found += inside
    assert found[1:] == expected


names = st.lists(st.text("aB/.:@ \n\U0010ffff", max_size=6), unique=True, max_size=30)


@given(names, st.text("aB/.:", max_size=2))
def test_lookups_agree_with_a_scan(names, text):
    index = NameIndex(names)
    assert set(index.under(text)) == {n for n, name in enumerate(names) if name.startswith(text)}
    assert set(index.containing(text)) == {n for n, name in enumerate(names) if text.lower() in name.lower()}
    for path, members in index.directories_in(text).items():
        assert set(members) == {n for n, name in enumerate(names) if name.startswith(path)}


@given(names)
def test_large_sets_are_ordered_as_small_ones_are(names):
    index, tests = NameIndex(names), BitMap(range(0, len(names), 2))
    small = index.alphabetical(tests, 1, 9)
    with pytest.MonkeyPatch.context() as patch:
        for bound in ("SORT_NATURALLY", "SORT_DIRECTLY"):
            patch.setattr(name_index, bound, 0)
            assert index.alphabetical(tests, 1, 9) == small
    assert [names[number] for number in small] == sorted(names[::2])[1:9]


def test_numbers_in_a_short_list_are_in_order():
    assert NameIndex(["f32x16", "f32x2", "f8x2"]).alphabetical(BitMap(range(3)), 0, 3) == [2, 1, 0]


def test_the_start_of_a_long_list_needs_no_sort_of_all_names(monkeypatch):
    monkeypatch.setattr(name_index, "SORT_NATURALLY", 0)
    monkeypatch.setattr(name_index, "SORT_DIRECTLY", 0)
    monkeypatch.setattr(NameIndex, "_order", None)
    names = [f"t{number:04}" for shard in (2, 0, 1) for number in range(shard, 3000, 3)]
    tests = BitMap(number for number, name in enumerate(names) if name > "t0100")
    found = NameIndex(names).alphabetical(tests, 2, 6)
    assert [names[number] for number in found] == ["t0103", "t0104", "t0105", "t0106"]

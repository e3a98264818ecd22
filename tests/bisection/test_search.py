from collections import Counter
from math import ceil, log2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.domain.tries import Tries
from app.fleet.bisection.odds import fails_more
from app.fleet.bisection.reverts import reverts_among
from app.fleet.bisection.search import MOST_TRIALS, Devices
from app.fleet.bisection.trials import Reason, Span
from tests.bisection.simulation import ABSENT, OTHERWISE, UNBUILT, breaks_at, play


def culprit(position):
    return Span(position - 1, position)


def reverts(subjects, **more):
    commits = [{"revision": f"{number:07x}ff", "subject": one} for number, one in enumerate(subjects)]
    return reverts_among(commits, **more)


def twins(time):
    return Devices(["a", "b"])


@st.composite
def ranges(draw):
    commits = draw(st.integers(2, 300))
    culprits = draw(st.lists(st.integers(1, commits - 1), min_size=1, max_size=4))
    stretches = draw(st.lists(st.tuples(st.integers(1, commits), st.integers(1, 60)), max_size=3))
    broken = {start + step for start, length in stretches for step in range(length)}
    return commits, culprits, broken & set(range(1, commits - 1))


@settings(max_examples=80)
@given(ranges())
def test_an_answer_holds_the_culprit_and_names_only_one_that_is_confirmed(drawn):
    commits, culprits, unbuildable = drawn
    played = play(commits, [breaks_at(one) for one in culprits], unbuildable)
    for answer, true in zip(played.answers, culprits, strict=True):
        assert answer.good < true <= answer.bad
        assert played.built[answer.good] >= 2 and played.built[answer.bad] >= 2
        # No more is left open than the commits that do not build make necessary, at either edge.
        assert answer.names_culprit or {answer.good + 1, answer.bad - 1} <= unbuildable
    if not unbuildable:
        assert played.builds <= 2 + len(set(culprits)) * (ceil(log2(commits)) + 2)


def test_two_culprits_in_128_commits_take_at_most_21_builds():
    for first in range(5, 55, 7):
        for second in range(75, 120, 7):
            played = play(128, [breaks_at(first), breaks_at(second)], {63, 64, 65})
            assert (played.answers, played.builds <= 21) == ([culprit(first), culprit(second)], True)


def test_a_long_stretch_that_does_not_build_is_not_tried_commit_by_commit():
    hidden, beside = (play(1000, [breaks_at(at)], set(range(300, 700))) for at in (500, 701))
    assert (hidden.answers, beside.answers) == ([Span(299, 700)], [culprit(701)])
    assert max(hidden.builds, beside.builds) <= 32


def test_a_good_end_that_does_not_build_is_not_said_to_be_confirmed():
    assert play(20, [breaks_at(1), breaks_at(9)], {0}).answers == [Span(0, 1, confirmed=False), culprit(9)]


@pytest.mark.parametrize(("before", "after"), [(0, 0.9), (0, 0.5), (0, 0.3), (0.3, 1), (0.2, 0.7)])
def test_a_test_that_fails_by_chance_leads_to_the_right_commit(before, after):
    for seed in range(1, 41):
        played = play(128, [breaks_at(3 * seed, before, after)], seed=seed)
        assert (played.answers, played.builds <= 25) == ([culprit(3 * seed)], True)


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_a_test_that_is_only_flaky_blames_no_commit(rate):
    answers = Counter(play(128, [breaks_at(0, rate, rate)], seed=seed).answers[0] for seed in range(100))
    assert answers.most_common(1)[0][0] is Reason.FLAKY and all(isinstance(one, Reason) for one in answers)


def test_where_a_test_is_absent():
    def absent_in(gap, test):
        return lambda commit, *rest: ABSENT if commit in gap else test(commit, *rest)

    added_broken = absent_in(range(40), breaks_at(40))
    added_then_broken = absent_in(range(40), breaks_at(90))
    skipped_meanwhile = absent_in(range(50, 80), breaks_at(20))
    broken_while_skipped = absent_in(range(50, 80), breaks_at(60))
    never_there = absent_in(range(128), None)
    tests = [added_broken, added_then_broken, skipped_meanwhile, broken_while_skipped, never_there]
    assert play(128, tests).answers == [
        culprit(40),
        culprit(90),
        culprit(20),
        Span(49, 80),
        Reason.UNTESTABLE,
    ]


def test_a_break_that_was_reverted_is_not_the_one_that_is_named():
    def relanded(commit, *_):
        return 50 <= commit < 70 or commit >= 100

    assert play(128, [relanded, breaks_at(80), breaks_at(81)]).answers[0] == culprit(100)


def test_a_change_that_landed_again_is_named_where_it_did():
    subjects = [f"Change {number}" for number in range(100)]
    subjects[10], subjects[80] = "Widen loads (#7)", 'Reapply "Widen loads" (#9)'
    subjects[60], subjects[90] = 'Revert "Widen loads" (#8)', 'Revert "Change 33"'
    relanded = [lambda commit, *_: float(10 <= commit < 60 or commit >= 80), breaks_at(33)]
    assert play(100, relanded, reverts=reverts(subjects)).answers == [Span(79, 80), Span(32, 33)]


@pytest.mark.parametrize(
    ("landed", "undone", "unbuildable"),
    [
        ("Widen loads", 'Revert "Widen loads"', {60, 61}),
        ("Widen loads", f"Revert {10:07x}ff, it broke the bots", ()),
        ("Merge branch 'wide'", f"Merge branch 'revert-{10:07x}f' into 'main'", ()),
        ("Merge pull request #7 from a/wide", "Merge pull request #8 from a/revert-7-wide", ()),
        ("Widen loads (#7)", "Revert #7 (#8)", ()),
    ],
)
def test_a_revert_is_known_in_other_words_and_where_it_does_not_build(landed, undone, unbuildable):
    subjects = [{10: landed, 60: undone}.get(number, "Change") for number in range(100)]
    relanded = [lambda commit, *_: float(10 <= commit < 60 or commit >= 64)]
    assert play(100, relanded, unbuildable, reverts=reverts(subjects)).answers == [culprit(64)]


def test_a_branchs_merge_of_main_may_mend_what_an_earlier_merge_broke():
    subjects = ["Merge main" if number in (2, 12) else "Change" for number in range(16)]
    broken = [lambda commit, *_: float(2 <= commit < 12 or commit >= 14)]
    assert play(16, broken, reverts=reverts(subjects, is_of_fork=True)).answers == [culprit(14)]
    assert not reverts(subjects)


def test_another_failure_that_was_mended_is_not_the_one_that_is_named():
    def twice(mended):
        return lambda commit, *_: OTHERWISE if 4 <= commit < mended else float(commit >= 100)

    assert [play(128, [twice(mended)]).answers for mended in (99, 100)] == [[culprit(100)], [culprit(4)]]


def test_builds_that_fail_in_an_outage_are_tried_again():
    def in_outage(commit, device, time):
        return UNBUILT if 3 <= time < 16 else float(commit >= 5)

    assert play(32, [in_outage]).answers == [culprit(5)]


def test_the_ends_are_checked_before_anything_is_searched():
    gone, driver = play(128, [lambda *_: 0]), play(128, [lambda *_: 1], devices=twins)
    assert (gone.answers, gone.built) == ([Reason.NOT_REPRODUCED], {127: 2})
    assert (driver.answers, driver.built) == ([Reason.FAILS_AT_GOOD], {127: 2, 0: 4})


def test_a_sick_card_is_found_out_by_its_twin():
    def only_sick(commit, device, time):
        return device == "a"

    def sick_and_broken(commit, device, time):
        return device == "a" or commit >= 30

    assert play(128, [only_sick, sick_and_broken], devices=twins).answers == [Reason.DEVICE, culprit(30)]


@pytest.mark.parametrize("since", range(1, 11))
def test_a_card_that_falls_sick_or_has_an_outage_midway_frames_no_commit(since):
    def sick(commit, device, time):
        return (device == "a" and time >= since) or commit >= 77

    def outage(commit, device, time):
        return since <= time < since + 2 or commit >= 77

    assert play(128, [sick], devices=twins).answers == [culprit(77)]
    assert play(128, [sick]).answers[0] in (Reason.FAILS_AT_GOOD, culprit(77))
    assert play(128, [outage]).answers[0] in (Reason.FAILS_AT_GOOD, culprit(77))


def test_a_search_moves_when_its_device_goes_away_and_keeps_what_it_knows():
    played = play(
        128, [breaks_at(77)], devices=lambda time: twins(time) if time < 6 else Devices(["b"], ["a"])
    )
    assert [(probe.device, probe.position) for probe in played.probes[6:8]] == [("b", 127), ("b", 0)]
    assert (played.answers, played.builds) == ([culprit(77)], 13)


@settings(max_examples=30)
@given(
    st.integers(2, 40), st.lists(st.sampled_from([0, 1, 0.5, ABSENT]), min_size=1, max_size=30), st.integers()
)
def test_it_ends_whatever_it_is_told(commits, rates, seed):
    def anything(commit, device, time):
        return rates[(7 * commit + time * time) % len(rates)]

    assert play(commits, [anything], {seed % commits}, twins, seed).builds <= MOST_TRIALS


def test_five_tries_are_the_fewest_that_tell_always_from_never():
    assert [fails_more(Tries(count, count), Tries(0, count)) for count in (4, 5)] == [False, True]

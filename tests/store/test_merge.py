from hypothesis import given
from hypothesis import strategies as st
from pyroaring import BitMap

from app.domain.status import FAILING, STATUSES, Status
from app.store.merge import Attempt, merge_tries
from app.store.result_set import ResultSet

uploads = st.lists(
    st.tuples(st.integers(1, 3), st.dictionaries(st.integers(0, 5), st.sampled_from(STATUSES))), max_size=6
)


def result_set(statuses):
    return ResultSet({s: BitMap(n for n, status in statuses.items() if status is s) for s in STATUSES})


def merged(parts):
    attempts = [Attempt(number, result_set(statuses)) for number, statuses in parts]
    results = ResultSet.unpack(merge_tries(attempts).results.pack())
    assert sum(results.counts().values()) == len(results.tests)
    return results.statuses_of(results.tests)


def one_test_at_a_time(parts, number):
    executed = [(attempt, tests[number]) for attempt, tests in parts if tests.get(number, "skip") != "skip"]
    if not executed:
        return Status.SKIP
    last = max(attempt for attempt, _ in executed)
    worst = min((status for attempt, status in executed if attempt == last), key=STATUSES.index)
    failed_before = any(status in FAILING for attempt, status in executed if attempt < last)
    return Status.FLAKY if worst is Status.PASS and failed_before else worst


@given(uploads)
def test_bitmaps_follow_the_rule_for_each_test(parts):
    numbers = {number for _, tests in parts for number in tests}
    assert merged(parts) == {number: one_test_at_a_time(parts, number) for number in numbers}


@given(uploads, st.randoms())
def test_order_does_not_matter(parts, random):
    assert merged(random.sample(parts, len(parts))) == merged(parts)

"""What got slower from one driver, toolchain or revision to another, over several devices of one chipset."""

from itertools import count

import pytest

from tests.databases import on_sqlite
from tests.histories import History

NODES = [f"MI250 (node{number} #0)" for number in range(3)]


class Lab(History):
    """Each value jitters by up to 1%."""

    def __init__(self, service):
        super().__init__(service, tests=[])
        self._turns = count()

    def timed(self, revision, device, seconds, metrics=None, **software):
        jitter = 1 + (next(self._turns) * 7 % 11 - 5) / 503
        results = {
            name: {"code": "PASS", "elapsed": own * jitter, "metrics": (metrics or {}).get(name, {})}
            for name, own in seconds.items()
        }
        return self.main(revision, results, device=device, **software)["id"]

    def between(self, base, head, **query):
        found = self.service.get("/compare/timing", base=base, head=head, **query)
        return {one["name"]: round(one["ratio"], 1) for one in found["higher"] + found["lower"]}

    def over_fleet(self, **query):
        return [
            (one["name"], one["metric"], one["better"], round(one["ratio"], 1), [*map(bool, one["shifts"])])
            for one in self.items("/compare/fleet/timing", **query)
        ]


@pytest.mark.parametrize("by", ["driver", "toolchain"])
def test_an_update_is_ten_times_slower_on_every_node_though_both_ran_side_by_side(service, by):
    lab, runs = Lab(service), {}
    for revision in range(3):
        for node in NODES:
            sick = 9 if node == NODES[1] else 3
            for version, seconds, rate in (("new", (20, 1, sick), 50), ("old", (2, 4, 3), 100)):
                named = dict(zip(("gemm", "scan", "sort"), seconds, strict=True))
                metrics = {"sort": {"gflops": rate, "iterations": rate}}
                runs[node, version] = lab.timed(revision, node, named, metrics, **{by: version})

    assert lab.between(runs[NODES[2], "old"], runs[NODES[2], "new"]) == {
        "gemm": pytest.approx(10, abs=0.2),
        "scan": pytest.approx(0.25, abs=0.06),
    }
    asked, everywhere = {"by": by, "base": "old", "head": "new"}, [True] * 3
    assert lab.over_fleet(**asked, better=False) == [
        ("gemm", "duration", False, pytest.approx(10, abs=0.2), everywhere),
        ("sort", "duration", False, 3, [False, True, False]),
        ("sort", "gflops", False, 0.5, everywhere),
    ]
    assert [name for name, *_ in lab.over_fleet(**asked, better=True)] == ["scan"]
    page = service.http.get("/compare/fleet/timing", params=asked | {"suite": lab.suite}).text
    assert " slower</span>" in page
    assert " faster</span>" in page
    assert "/compare/fleet/timing?" in service.http.get("/compare/fleet", params=asked).text


@on_sqlite
def test_slower_cards_hide_nothing_and_another_model_is_not_compared(service):
    lab = Lab(service)
    for revision in range(4):
        for node in NODES[1:]:
            lab.timed(revision, node, {"gemm": 20})
    base, head = (lab.timed(revision, NODES[0], {"gemm": seconds}) for revision, seconds in ((4, 2), (5, 20)))
    assert lab.between(base, head) == {"gemm": pytest.approx(10, abs=0.2)}

    lab.timed(6, "MI210 (node7 #0)", {"gemm": 60})
    found = lab.get("/compare/fleet/timing", base="r5", head="r6")
    assert (found["items"], found["pairs"], len(found["other_model"])) == ([], [], 1)


@on_sqlite
def test_runners_that_never_come_back_share_their_noise_down_to_microseconds(service):
    lab = Lab(service)
    runs = [lab.timed(at, f"H100 (pod{at} #0)", {"add": 21e-6 if at < 6 else 23e-6}) for at in range(7)]
    assert lab.between(*runs[-2:]) == {}
    assert lab.over_fleet(base="r5", head="r6", share=0.05) == [("add", "duration", False, 1.1, [True])]
    assert lab.over_fleet(base="r4", head="r5", share=0) == []


@on_sqlite
def test_a_base_that_has_just_moved_is_the_level_and_a_stray_one_is_not(service):
    lab = Lab(service)
    series = {"moved": [20] * 6 + [2, 3], "stray": [2] * 6 + [9, 2]}
    runs = [lab.timed(at, NODES[0], {name: own[at] for name, own in series.items()}) for at in range(8)]
    assert lab.between(*runs[-2:]) == {"moved": 1.5}


@on_sqlite
def test_another_time_unit_is_no_change(service):
    lab = Lab(service)
    times = ({"cpu_time": 2e6, "time_unit": "ns"}, {"cpu_time": 2, "time_unit": "ms"})
    runs = [lab.timed(at, NODES[0], {"scan": 1}, {"scan": metrics}) for at, metrics in enumerate(times)]
    assert lab.between(*runs, metric="cpu_time") == {}


@on_sqlite
def test_google_benchmarks_cpu_time_has_its_unit(service):
    lab = Lab(service)
    times = ({"scan": {"cpu_time": 9 if at == 6 else 2, "time_unit": "ms"}} for at in range(7))
    *_, base, head = (lab.timed(at, NODES[0], {"scan": 1}, own) for at, own in enumerate(times))
    pair = service.get("/compare/timing", base=base, head=head, metric="cpu_time")
    [moved] = lab.get("/compare/fleet/timing", base="r5", head="r6")["items"]
    assert (pair["unit"], pair["higher"][0]["head"], moved["unit"]) == ("ns", 9e6, "ns")

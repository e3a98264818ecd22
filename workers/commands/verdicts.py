"""A verdict, for a person at a terminal."""

from typing import TYPE_CHECKING

from workers.commands.compare import print_differences
from workers.commands.terminal import say, summary

if TYPE_CHECKING:
    from workers.client import Json

LISTED_TESTS = 50


def print_run_verdict(verdict: "Json") -> None:
    run, base = verdict["run"], verdict["base_run_id"]
    _print_outcome(verdict, [run], summary(run))
    say(f"  Run {run['id']}, " + (f"compared with run {base}" if base else "with no base to compare with"))
    _print_reasons(verdict)
    print_differences(verdict["differences"])
    _print_tests(verdict)


def print_joint_verdict(verdict: "Json") -> None:
    change = f"from {verdict['by']} {verdict['base']} to" if verdict["base"] else "at"
    _print_outcome(
        verdict, [one["run"] for one in verdict["runs"]], f"{verdict['suite']} {change} {verdict['head']}"
    )
    _print_reasons(verdict)
    for one in verdict["runs"]:
        where = " ".join([one["run"]["chipset"] or "no chipset", *one["label"]])
        say(
            f"  Run {one['run']['id']} on {where}: {' '.join(one['reasons']) or 'passes.'}",
            "" if one["ok"] else "red",
        )
    _print_list("Not reported", len(verdict["missing"]), list(map(missing_words, verdict["missing"])), "red")
    alone = [f"run {run['id']}, {summary(run)}" for run in verdict["not_compared"]]
    _print_list("Not compared, for lack of the other side", len(alone), alone, "yellow")
    _print_tests(verdict)


def missing_words(missing: "Json") -> str:
    job = missing["job"] and f"(the job with {missing['job']})"
    return " ".join(filter(None, (missing["chipset"] or "no chipset", missing["variant"], job)))


def _print_outcome(verdict: "Json", runs: list["Json"], subject: str) -> None:
    word, style = ("Passed", "bold green") if verdict["ok"] else ("Blocked", "bold red")
    if verdict["ok"] and all(run["pass_rate"] is None for run in runs):
        word, style = "No test was executed", "bold yellow"
    say(f"{word}: {subject}", style)


def _print_reasons(verdict: "Json") -> None:
    # The explanation starts with the suspects, and they are the first thing to know.
    lines: list[str] = verdict["explanation"]
    told = len(lines) - len(verdict["findings"])
    suspects, findings = lines[:told], lines[told:]
    for line in filter(None, (*suspects, *verdict["reasons"], *findings, verdict["advice"])):
        say(f"  {line}")
    for line in verdict["warnings"]:
        say(f"  Warning: {line}", "yellow")


def _print_tests(verdict: "Json") -> None:
    # An older service knows no cascades.
    unfolded = [test for test in verdict["blocking"] if test.get("victim_of") is None]
    blocking = [f"{test['name']} ({_change_words(test)}) {test['note'] or ''}".rstrip() for test in unfolded]
    cascades = [one for one in verdict.get("cascades", ()) if one["blocking_victims"]]
    folded = sum(one["blocking_victims"] for one in cascades)
    excused = [f"{test['name']} ({test['reason']}) {test['evidence']}" for test in verdict["excused"]]
    other = [f"{test['name']} ({test['before']} -> {test['now']})" for test in verdict["other_cause"]]
    _print_list("Blocking", verdict["blocking_count"] - folded, blocking, "red")
    for one in cascades[:LISTED_TESTS]:
        say(f"Blocking as victims of {one['suspect']['name']}: {one['blocking_victims']:,}", "red")
    _print_list("Excused", verdict["excused_count"], excused, "yellow")
    _print_list("Failing as before, with another cause", verdict["other_cause_count"], other, "yellow")
    _print_list("Newly expected to fail", verdict["xfailed_count"], verdict["xfailed"], "yellow")
    _print_list("Unexpectedly passing", verdict["xpassed_count"], verdict["xpassed"], "yellow")


def _change_words(test: "Json") -> str:
    return f"slower: {test['message']}" if test["change"] == "slower" else str(test["change"])


def _print_list(title: str, count: int, lines: list[str], style: str) -> None:
    if count:
        say(f"{title} ({count:,}):", style)
    for line in lines[:LISTED_TESTS]:
        say(f"  - {line}")
    if count > LISTED_TESTS:
        say(f"  and {count - LISTED_TESTS:,} more")

"""A result as Markdown for a bug tracker."""

from app.analysis.runs.results import result_detail
from app.analysis.runs.summaries import RunSummary, summary_of
from app.analysis.runs.view import RunView
from app.analysis.trends.origin import origin_of
from app.analysis.wording import clip
from app.domain.status import FAILING
from app.store.catalog import split_test_id
from app.web.markdown import address, code, code_block

FACTS = ("suite", "chipset", "variant", "device", "host", "driver", "toolchain", "revision", "branch")
LONGEST_COMMAND = 1500


def bug_report(view: RunView, test_id: int, site: str) -> str:
    run, result = summary_of(view.run), result_detail(view, test_id)

    def linked(other: RunSummary) -> str:
        link = f"[run {other.id}]({site}/runs/{other.id}/results/{result.test_id})"
        return f"{code(other.revision or 'no revision')} ({link})"

    facts = [f"- {name.capitalize()}: {code(getattr(run, name))}" for name in FACTS if getattr(run, name)]
    if result.status in FAILING:
        bad, good, commits = origin_of(view, split_test_id(result.test_id)[1])
        facts += [f"- Last good: {linked(good) if good else 'none is known'}", f"- First bad: {linked(bad)}"]
        facts += [f"- [The commits between them]({address(commits)})"] if commits else []
    blocks = [
        f"### {code(result.name)}: {result.status}" + (f" on {code(run.chipset)}" if run.chipset else "")
    ]
    blocks += [code_block(result.message)] if result.message else []
    blocks.append("\n".join(facts))
    for heading, command in (("Failing command", result.failing_command), ("To reproduce", result.reproduce)):
        blocks += [f"{heading}:", code_block(clip(command, LONGEST_COMMAND))] if command else []
    return "\n\n".join([*blocks, f"[The whole log]({site}/runs/{run.id}/results/{result.test_id})"]) + "\n"

"""Rewrites one chipset's deqp-runner lists to fit some runs."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from app.analysis.expectations.fails_list import FailsList
from app.analysis.expectations.flakes_list import FlakesList
from app.analysis.expectations.list_file import ListFile, Rewritten
from app.analysis.expectations.outcomes import Flake, outcomes_of, warnings_about
from app.analysis.runs.view import RunView
from app.db.database import Transaction
from app.domain.fields import MAX_ID
from app.errors import BadInput
from app.selection.filters import MAX_IDS, NO_VALUE


class Lists(BaseModel):
    """As they are now. Give either, or both."""

    model_config = ConfigDict(extra="forbid")

    runs: list[Annotated[int, Field(ge=0, le=MAX_ID)]] = Field(min_length=1, max_length=MAX_IDS)
    fails: ListFile | None = Field(None, description="The expected failures, for --baseline.")
    flakes: ListFile | None = Field(None, description="The patterns for --flakes.")


@dataclass
class Update:
    fails: Rewritten | None
    flakes: Rewritten | None
    new_flakes: list[Flake]  # added to `flakes`, if that was given
    warnings: list[str]

    @property
    def files(self) -> list[Rewritten]:
        return [file for file in (self.fails, self.flakes) if file]


def update_lists(db: Transaction, lists: Lists) -> Update:
    """Nothing is stored."""
    if not (lists.fails or lists.flakes):
        raise BadInput("Give a list of expected failures, a list of flakes, or both.")
    views = [RunView(db, run_id) for run_id in dict.fromkeys(lists.runs)]
    if len(chipsets := sorted({view.run.target.chipset or NO_VALUE for view in views})) > 1:
        raise BadInput(f"A list is for one chipset, and these runs are of {', '.join(chipsets)}.")
    fails = FailsList(lists.fails) if lists.fails else None
    flakes = FlakesList(lists.flakes) if lists.flakes else None

    outcomes, doubts = outcomes_of(views, fails.entries if fails else ()), []
    if fails:
        outcomes = fails.as_listed(outcomes)
        doubts = fails.fit(outcomes)
    flaky = [name for name, outcome in outcomes.items() if outcome.is_new_flake]
    if flakes:
        flaky = flakes.lacking(flaky)
        flakes.add(flaky)
    return Update(
        fails.lines.rewritten() if fails else None,
        flakes.lines.rewritten() if flakes else None,
        [Flake(name, outcomes[name]) for name in flaky],
        warnings_about(views, bool(flaky)) + doubts,
    )

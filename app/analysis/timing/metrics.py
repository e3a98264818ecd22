"""What a suite measures, and which way is better."""

from dataclasses import dataclass

from pyroaring import BitMap

from app.db.database import Transaction
from app.domain import metrics
from app.domain.metrics import Better, meaning_of
from app.models import Suite
from app.store.reading import block_reader, load_contributions, load_results

DURATION = "duration"


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str | None
    better: Better

    @property
    def higher_is_better(self) -> bool:
        return self.better is Better.HIGHER


def name_of(reported: str | None) -> str:
    """Null is a test's duration, which no metric that it reports may be taken for."""
    return DURATION if reported is None else f"metrics.{reported}" if reported == DURATION else reported


def reported_as(name: str) -> str | None:
    """What `name_of` was given."""
    return None if name == DURATION else DURATION if name == name_of(DURATION) else name


def better_of(suite: Suite, reported: str | None) -> Better:
    """The suite's setting, else what the metric's name says."""
    return Better(suite.metric_directions.get(name_of(reported), _meaning_by_name(reported).better))


def unit_in_run(
    db: Transaction, suite_id: int, run_id: int | None, number: int | None, reported: str | None
) -> str | None:
    """Only a result tells the unit of Google Benchmark's times, so one is read if the name has none."""
    if (unit := _meaning_by_name(reported).unit) or reported is None or run_id is None or number is None:
        return unit or None
    contributions = load_contributions(db, load_results(db, [run_id]), BitMap([number]))[run_id]
    own = block_reader(db, suite_id, contributions).metrics()
    return metrics.unit_of(reported, next(iter(own.values()), {})) or None


def _meaning_by_name(reported: str | None) -> metrics.Meaning:
    return metrics.DURATION if reported is None else meaning_of(reported)

"""What may be asked of the fleet. None of it is ever a command."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from app.domain.fields import MAX_ID, Chipset, Name, RunKind, Share

MAX_TESTS = 10_000
MAX_REPEAT = 1000


def _one_line(text: str) -> str:
    if any(character in text for character in "\0\r\n"):
        raise ValueError("must be one line of text")
    return text


Line = Annotated[str, StringConstraints(min_length=1, max_length=1000), AfterValidator(_one_line)]


class JobRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    suite: Name | None = Field(default=None, description="One that a worker offers. Required without `run`.")
    project: Name | None = None
    run: int | None = Field(
        default=None, ge=1, le=MAX_ID, description="This run again: it supplies what is left open."
    )
    failures: bool = Field(default=False, description="Only the tests that fail in `run`.")
    kind: RunKind | None = None
    every: Literal["chipset", "device"] | None = Field(default=None, description="A job for each that fits.")
    chipset: Chipset | None = None
    vendor: Annotated[Name, AfterValidator(str.lower)] | None = None
    device: Name | None = Field(default=None, description="A device's whole name.")
    revision: Name | None = Field(
        default=None, description="For a suite with `prepare` and a `revision_pattern`."
    )
    branch: Name | None = None
    variant: Name | None = None
    filter: Line | None = Field(default=None, description="An RE2 expression, searched for in test names.")
    tests: list[Line] = Field(default=[], max_length=MAX_TESTS, description="Exact names.")
    repeat: int = Field(default=1, ge=1, le=MAX_REPEAT)

    @property
    def has_selector(self) -> bool:
        return bool(self.chipset or self.vendor or self.device)


class BisectionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    run: int = Field(ge=1, le=MAX_ID, description="Its revision is the bad end.")
    tests: list[Line] = Field(
        default=[], max_length=MAX_TESTS, description="Exact names. By default, the run's new failures."
    )
    good: Name | None = Field(
        default=None, description="A revision at which they work. By default, the run's base."
    )
    slower: Share | None = Field(
        default=None, description="Bisect a slowdown of at least this share, such as 0.05, and not a failure."
    )
    metric: Line | None = Field(default=None, description="The one that got worse, or `duration`.")

    @property
    def is_of_slowdown(self) -> bool:
        return self.slower is not None or self.metric is not None

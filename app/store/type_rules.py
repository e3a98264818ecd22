"""How a suite reads data types from its tests' names."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pydantic import BaseModel, ConfigDict, Field
from pyroaring import BitMap

from app.hardware.dtypes import MAX_WIDTH, UNTYPED, DType, Typing
from app.hardware.type_names import TypePattern, name_reader
from app.store.packing import Typings
from app.store.upload import LongText


class TypeRule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pattern: LongText = Field(description="An RE2 expression, searched for in the name.")
    dtypes: list[DType] = Field([], description="Empty: names that match have no type.")
    width: int | None = Field(None, ge=1, le=MAX_WIDTH)


class TypeRules(BaseModel):
    model_config = ConfigDict(extra="forbid")

    built_in: bool = Field(
        True, description="Whether the built-in rules read the names that no pattern matches."
    )
    patterns: list[TypeRule] = Field([], max_length=100, description="The first that matches wins.")

    def reader(self) -> Callable[[str], Typing]:
        return name_reader(
            [TypePattern(rule.pattern, rule.dtypes, rule.width) for rule in self.patterns], self.built_in
        )


def typings_of(names: Sequence[str], first_number: int, read_typing: Callable[[str], Typing]) -> Typings:
    typings: Typings = defaultdict(BitMap)
    for number, typing in enumerate(map(read_typing, names), first_number):
        if typing != UNTYPED:
            typings[typing].add(number)
    return dict(typings)

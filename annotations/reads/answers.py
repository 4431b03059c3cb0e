"""What someone says about an item, in the one shape that reads and references share."""

from dataclasses import dataclass, field
from string import ascii_uppercase

from pydantic import Field

from annotations.studies.definitions import Definition, Text

Value = str | float | list[str]
"""An option's value or a text; a number; or the chosen labels, in the order of the options."""
CERTAINTIES = ("probable", "possible")
"""Of a label that is less than definite."""


class Point(Definition):
    """A key point as written, for the text field with the slug `field`."""

    field: str
    text: Text
    weight: float = Field(default=1, gt=0)
    critical: bool = False
    negative: bool = False


@dataclass(frozen=True)
class Answer:
    values: dict[str, Value]
    points: tuple[Point, ...] = ()
    unknown: dict[str, list[str]] = field(default_factory=dict)
    certainty: dict[str, dict[str, str]] = field(default_factory=dict)
    """By field slug and label, "possible" or "probable". A label that is absent is definite."""


def letter_of(position: int) -> str:
    """A, B, ... Z, AA: what stands for an option, or for a person or model whose name is hidden."""
    earlier, last = divmod(position, len(ascii_uppercase))
    return (letter_of(earlier - 1) if earlier else "") + ascii_uppercase[last]

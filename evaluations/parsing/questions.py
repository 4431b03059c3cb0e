"""What a model was asked, as far as reading its reply needs to know."""

from dataclasses import dataclass
from enum import Enum
from string import ascii_uppercase

Value = str | list[str] | float


class Unclear(Enum):
    """The text answers, but hedges or contradicts itself. Unlike silence, this ends the search for an answer."""

    UNCLEAR = "unclear"


UNCLEAR = Unclear.UNCLEAR


@dataclass(frozen=True)
class Option:
    """`label` spells the value out, such as "Atrial fibrillation" for AF. It is shown, and matched like a synonym."""

    value: str
    synonyms: tuple[str, ...] = ()
    label: str = ""


@dataclass(frozen=True)
class Question:
    """One field. `kind` is "choice", "labels", "number" or "text"."""

    slug: str
    kind: str
    name: str = ""
    options: tuple[Option, ...] = ()
    lettered: bool = False
    unit: str = ""

    @property
    def letters(self) -> tuple[str, ...]:
        """The letter of each option: A to Z, then AA, AB. Empty unless lettered."""
        places = range(len(self.options) if self.lettered else 0)
        return tuple(ascii_uppercase[place // 26 - 1] * (place >= 26) + ascii_uppercase[place % 26] for place in places)

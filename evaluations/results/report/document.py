"""A report's blocks, and how it writes counts, lists, dates and estimates.

Snapshots store the blocks, so add to them but never change one.
"""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from string import ascii_lowercase
from typing import Literal

from django.utils import timezone
from django.utils.text import get_text_list
from pydantic import BaseModel

from evaluations.results.glossary import Scale, many
from evaluations.results.grids import figure
from evaluations.results.scoring.evidence import Entrant
from evaluations.runs.models import CLEAN
from evaluations.stats.intervals import Interval

NOTHING = "–"
UNDEFINED = "undefined"


class Heading(BaseModel):
    kind: Literal["heading"] = "heading"
    text: str
    level: int = 3


class Paragraph(BaseModel):
    kind: Literal["paragraph"] = "paragraph"
    text: str


class ToAdd(BaseModel):
    """What journals ask for and only the authors know."""

    kind: Literal["to_add"] = "to_add"
    text: str


class Quotation(BaseModel):
    kind: Literal["quotation"] = "quotation"
    title: str
    text: str


class Table(BaseModel):
    """A cell's later lines, such as its interval, are printed smaller."""

    kind: Literal["table"] = "table"
    title: str
    columns: list[str]
    rows: list[list[str]]
    words: int = 1
    """How many columns, from the left, hold words. The rest hold figures."""
    note: str = ""


class Stage(BaseModel):
    text: str
    losses: list[str] = []
    """What leaves the flow before the next stage."""


class Flow(BaseModel):
    kind: Literal["flow"] = "flow"
    stages: list[Stage]


class Picture(BaseModel):
    kind: Literal["figure"] = "figure"
    caption: str
    alt: str
    svg: str

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


Block = Heading | Paragraph | ToAdd | Quotation | Table | Flow | Picture


class Report(BaseModel):
    title: str
    written_at: datetime
    version: str
    """Of ecgreview."""
    simulated: bool
    cautions: list[str]
    """What is incomplete, or would mislead someone who quoted the figures."""
    blocks: list[Block]


def section(title: str) -> Heading:
    return Heading(text=title, level=2)


def prose(*sentences: str) -> Paragraph:
    """Blank sentences are dropped."""
    return Paragraph(text=" ".join(filter(None, sentences)))


def table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1, note: str = ""
) -> list[Block]:
    """Without the columns that are blank throughout, and nothing at all without rows."""
    listed = list(rows)
    kept = [n for n in range(len(columns)) if any(row[n] for row in listed)]
    cells = [[row[n] or NOTHING for n in kept] for row in listed]
    headings, words = [columns[n] for n in kept], sum(n < words for n in kept)
    return [Table(title=title, columns=headings, rows=cells, words=words, note=note)] if listed else []


def were(n: int, noun: str = "") -> str:
    """As in "1 read was" and "2 were"."""
    return f"{many(n, noun) if noun else format(n, ',')} {'was' if n == 1 else 'were'}"


def listing(parts: Iterable[str]) -> str:
    return str(get_text_list([part for part in parts if part], "and"))


def period(first: date | None, last: date | None) -> str:
    days = (timezone.localdate(at) if isinstance(at, datetime) else at for at in (first, last) if at)
    return " to ".join(dict.fromkeys(f"{day.day} {day:%b %Y}" for day in days))


def name_of(entrant: Entrant) -> str:
    return entrant.model if entrant.condition == CLEAN else f"{entrant.model}\n{entrant.condition}"


def estimate(value: float | None, interval: Interval | None, scale: Scale) -> str:
    written = figure(value, interval, scale)
    return f"{written.value or UNDEFINED}\n{written.interval}".strip()


class Footnotes:
    """The notes of one table, each tied by a letter to the cells that it is about."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def add(self, cell: str, note: str) -> str:
        if not note:
            return cell
        laps, place = divmod(len(self._marks), len(ascii_lowercase))
        mark = self._marks.setdefault(note, f"[{ascii_lowercase[place] * (laps + 1)}]")
        return f"{cell} {mark}" if "\n" in cell else f"{cell}\n{mark}"

    def after(self, text: str = "") -> str:
        return " ".join([text, *(f"{mark} {note}" for note, mark in self._marks.items())]).strip()

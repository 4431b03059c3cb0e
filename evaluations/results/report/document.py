"""A report as finished words and figures. Snapshots store these shapes, so add to them but never change one."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

NOTHING = "–"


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


class Figure(BaseModel):
    kind: Literal["figure"] = "figure"
    caption: str
    alt: str
    svg: str

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"


Block = Heading | Paragraph | ToAdd | Quotation | Table | Flow | Figure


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

"""Scores laid out as the tables of a page."""

from dataclasses import dataclass, replace

from evaluations.results.coverage import Counts
from evaluations.results.evidence import ATTEMPTS, NON_ANSWERS, Entrant, Status
from evaluations.results.glossary import Scale, Term, in_words
from evaluations.results.scores import Score
from evaluations.runs.models import CLEAN
from evaluations.stats.intervals import Interval


@dataclass(frozen=True)
class Bar:
    """Positions as percentages of the scale, ready for SVG."""

    at: str
    low: str
    high: str


@dataclass(frozen=True)
class Cell:
    value: str = ""
    interval: str = ""
    bar: Bar | None = None
    hint: str = ""
    """What it rests on, or why it is undefined."""
    responses: int = 0
    url: str = ""


def figure(value: float | None, interval: Interval | None, scale: Scale, hint: str = "", url: str = "") -> Cell:
    """Any estimate, for `results/cell.html`."""
    if value is None:
        return Cell(hint=hint, url=url)
    limits = (interval.low, interval.high) if interval else ()
    places = (value, *(limits or (value, value)))
    return Cell(
        value=scale.write(value),
        interval=" to ".join(scale.write(limit).removesuffix("%") for limit in limits),
        bar=Bar(*(f"{min(max(place / scale.top, 0), 1):.1%}" for place in places)) if scale.top else None,
        hint=hint,
        url=url,
    )


def cell(score: Score | None, scale: Scale, url: str = "") -> Cell:
    if score is None:
        return Cell(hint="Does not apply.")
    counts = score.counts
    basis = f"Patients: {counts.patients:,}. Cases: {counts.cases:,}. Responses: {counts.responses:,}."
    hint = score.note if score.value is None else f"{basis} {score.note}".strip()
    return replace(figure(score.value, score.interval, scale, hint, url), responses=counts.responses)


@dataclass(frozen=True)
class Row:
    entrant: Entrant
    cells: list[Cell]
    counts: Counts | None = None
    rank: int | None = None
    note: str = ""

    @property
    def condition(self) -> str:
        return "" if self.entrant.condition == CLEAN else self.entrant.condition

    @property
    def non_answers(self) -> str:
        return in_words(self.counts.statuses, NON_ANSWERS) if self.counts else ""

    @property
    def left_out(self) -> str:
        return in_words(self.counts.statuses, (s for s in Status if s not in ATTEMPTS)) if self.counts else ""


@dataclass(frozen=True)
class Grid:
    """Models by metrics."""

    title: str
    columns: list[Term]
    rows: list[Row]
    note: str = ""

"""Scores laid out as the tables of a page."""

from dataclasses import dataclass

from evaluations.results.coverage import Counts
from evaluations.results.evidence import NON_ANSWERS, Entrant, Status
from evaluations.results.glossary import Scale, Term
from evaluations.results.scores import Score
from evaluations.runs.models import CLEAN

_STATUS_WORDS = {
    Status.UNPARSED: "unparsed",
    Status.REFUSED: "refused",
    Status.EMPTY: "empty",
    Status.CUT_OFF: "cut off",
    Status.UNGRADED: "not graded",
    Status.MISSING: "left blank",
    Status.FAILED: "failed",
    Status.PENDING: "pending",
    Status.WITHHELD: "withheld",
    Status.NOT_CHOSEN: "left out of grading",
    Status.NOT_ASKED: "not asked",
    Status.NO_REFERENCE: "without a reference",
}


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
    responses: int = 0


def cell(score: Score | None, scale: Scale) -> Cell:
    if score is None or score.value is None:
        return Cell(hint=score.note if score else "Does not apply.")
    limits = (score.interval.low, score.interval.high) if score.interval else ()
    places = (score.value, *(limits or (score.value, score.value)))
    counts = score.counts
    basis = f"Patients: {counts.patients:,}. Cases: {counts.cases:,}. Responses: {counts.responses:,}."
    return Cell(
        value=scale.write(score.value),
        interval=" to ".join(scale.write(limit).removesuffix("%") for limit in limits),
        bar=Bar(*(f"{place / scale.top:.1%}" for place in places)) if scale.top else None,
        hint=f"{basis} {score.note}".strip(),
        responses=counts.responses,
    )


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
        return self._list(NON_ANSWERS)

    @property
    def left_out(self) -> str:
        return self._list(tuple(status for status in _STATUS_WORDS if status not in NON_ANSWERS))

    def _list(self, statuses: tuple[Status, ...]) -> str:
        found = self.counts.statuses if self.counts else {}
        return ", ".join(f"{found[status]:,} {_STATUS_WORDS[status]}" for status in statuses if found.get(status))


@dataclass(frozen=True)
class Grid:
    """Models by metrics."""

    title: str
    columns: list[Term]
    rows: list[Row]
    note: str = ""

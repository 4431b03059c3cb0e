"""Paired comparisons as a page shows them, each with the verdict of its corrected test."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from evaluations.results.glossary import POINTS, Scale
from evaluations.results.grids import Bar, Cell, Row, figure
from evaluations.results.pages.board import Board
from evaluations.results.scoring.comparisons import Comparison
from evaluations.results.scoring.evidence import Entrant

ALPHA = 0.05


@dataclass(frozen=True)
class Difference:
    first: Row
    second: Row
    cell: Cell
    p: str
    p_holm: str
    cases: int
    verdict: str
    is_real: bool
    is_interim: bool


def comparisons_of(board: Board, task: str = "") -> list[Comparison]:
    """Of the headline score, which is the one that the board shows."""
    sources = {score.key.source for score in board.headline(task).values()}
    return [each for each in board.comparisons if (each.task, each.field) == (task, "") and each.source in sources]


def between_models(board: Board, comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Those of the conditions shown, in the board's order."""
    place = {entrant: n for n, entrant in enumerate(board.entrants)}
    pairs = [
        led_by(min(each.first, each.second, key=place.__getitem__), each)
        for each in comparisons
        if each.first.condition == each.second.condition and each.first in place and each.second in place
    ]
    return sorted(pairs, key=lambda each: (place[each.first], place[each.second]))


def led_by(entrant: Entrant, comparison: Comparison) -> Comparison:
    if comparison.first == entrant:
        return comparison
    difference, interval = comparison.difference, comparison.interval
    return replace(
        comparison,
        first=entrant,
        second=comparison.first,
        difference=None if difference is None else -difference,
        interval=interval and replace(interval, low=-interval.high, high=-interval.low),
    )


def is_real(comparison: Comparison) -> bool:
    return comparison.p_holm is not None and comparison.p_holm < ALPHA


def lay_out(board: Board, comparisons: list[Comparison], scale: Scale = POINTS) -> list[Difference]:
    """Their bars share one scale, with no difference in its middle."""
    reach = max((abs(place) for each in comparisons for place in _places(each)), default=0) or 1
    return [
        Difference(
            board.row(each.first, [], task=each.task),
            board.row(each.second, [], task=each.task),
            _cell(board, each, Scale("+z" + scale.pattern.lstrip("z")), reach),
            _p_value(each.p),
            _p_value(each.p_holm),
            each.cases,
            _verdict(each),
            is_real(each),
            each.interim,
        )
        for each in comparisons
    ]


def _places(comparison: Comparison) -> tuple[float, ...]:
    if (value := comparison.difference) is None:
        return ()
    return (value, comparison.interval.low, comparison.interval.high) if comparison.interval else (value,) * 3


def _cell(board: Board, comparison: Comparison, scale: Scale, reach: float) -> Cell:
    if comparison.difference is None:
        return Cell(hint="They have no scored item in common." if not comparison.cases else "Undefined on their items.")
    key = board.headline(comparison.task)[comparison.first].key
    if comparison.field:
        key = key._replace(field=comparison.field, metric=comparison.metric, source=comparison.source)
    url = board.frame.behind(key, versus=comparison.second.model, versus_under=comparison.second.condition)
    plain = figure(comparison.difference, comparison.interval, scale, f"Cases: {comparison.cases:,}.", url)
    return replace(plain, bar=Bar(*(f"{0.5 + place / reach / 2:.1%}" for place in _places(comparison))))


def _p_value(p: float | None) -> str:
    """Never rounded across the threshold, so that it cannot seem to contradict its verdict."""
    if p is None:
        return "–"
    return "<0.001" if p < 0.001 else f"<{ALPHA}" if round(p, 3) == ALPHA > p else f"{p:.3f}"


def _verdict(comparison: Comparison) -> str:
    if comparison.p_holm is None or comparison.difference is None:
        return "Not tested"
    if not is_real(comparison):
        return "Could be noise"
    return "First is higher" if comparison.difference > 0 else "First is lower"

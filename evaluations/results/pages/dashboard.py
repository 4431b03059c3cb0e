"""The leaderboard and the heat map. They show only aggregates, so they end nobody's blindness to a case."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

from django.http import HttpResponse
from django.shortcuts import render

from annotations.reads.models import Reference
from annotations.studies.models import Study
from evaluations.results.glossary import BY_ITEM, OVERALL, POINTS, SIGNED, term
from evaluations.results.grids import Cell, Grid, ResultColumn, ResultRow, cell, figure, why_withheld
from evaluations.results.lookup import Scores
from evaluations.results.pages.board import Board, remarks_on
from evaluations.results.pages.frame import ResultsRequest, results_page
from evaluations.results.planning.analysis import EXPLORATORY, Analysis, analyse, lacking
from evaluations.results.planning.protocol import history
from evaluations.results.scoring.comparisons import Comparison, Conclusion
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.outcome import is_as_planned
from evaluations.results.scoring.ranking import Placing
from evaluations.results.scoring.scores import ITEM_WEIGHTED
from evaluations.results.summary import summarise
from evaluations.runs.models import CLEAN

_MOST_TASK_COLUMNS = 5
_SHARED = ResultColumn(
    "On shared items",
    "The score on the items that all ranked models have, so that failing on hard cases cannot raise a rank. The "
    "columns beside it are on each model’s own items.",
    caption="Decides the rank",
)
_UNCLEAR = ResultColumn("Unclear", "The difference is significant only before the correction for many pairs.")


@dataclass(frozen=True)
class RankedRow:
    placing: Placing | None
    row: ResultRow
    level_with: list[str]
    """The models from which the tests do not tell it apart."""
    before_correction: list[str]
    """Those from which it differs only before the correction for many pairs."""
    untested: list[str]
    tested: bool
    graded_unlike: list[str]
    """The models that had different graders."""


@results_page
def dashboard(request: ResultsRequest) -> HttpResponse:
    board = Board(request.frame)
    overall = board.headline()
    pairs = board.between_models(board.comparisons_of())
    columns, results = _columns(board), request.frame.results
    placings = board.placings(overall)
    shared = _shared_column(board, placings)
    sources = results.reference_sources if results else {}
    remarks = remarks_on([overall[entrant] for entrant in board.entrants if entrant in overall])
    shown = (scores.get(entrant) for _, scores in columns for entrant in board.entrants)
    frame = request.frame
    analysis = frame.get(analyse) if frame.has_protocol and is_as_planned(frame.scope) else None
    reasons = Counter(placings[entrant].reason for entrant in board.entrants if entrant in placings)
    heads = [_SHARED] * bool(shared) + [column for column, _ in columns]
    of_tasks = [term(task.primary_metric, task) for task in board.tasks if board.task_column(task) in heads]
    context = {
        "board": board,
        "summary": results
        and summarise(results, frame.scope, frame.source, frame.filters.condition, analysis, frame.answering),
        "shared_reasons": [reason for reason, models in reasons.items() if models > 1],
        "terms": [*heads, *of_tasks, *[_UNCLEAR] * any(each.verdict == Conclusion.BEFORE_CORRECTION for each in pairs)],
        "rests_on": results.basis.sentence(request.frame.source) if results else "",
        "grades": board.grades_in(overall),
        "columns": heads,
        "standings": {
            condition: _standings(board, list(entrants), shared, [scores for _, scores in columns], pairs)
            for condition, entrants in groupby(board.entrants, lambda entrant: entrant.condition)
        },
        "remarks": remarks,
        "withheld": why_withheld(map(board.cell, shown), remarks),
        "differences": board.difference_rows(pairs),
        "references": [(Reference.Source(source).label, n) for source, n in sources.items()],
        "analysis": analysis,
        "protocol": analysis and _planned(frame.study, analysis),
    }
    return render(request, "results/dashboard.html", context)


def _planned(study: Study, analysis: Analysis) -> dict[str, object]:
    steps = history(study)
    return {
        "first": steps[0].version,
        "amendments": len(steps) - 1,
        "late": [step for step in steps if step.version.n_replies],
        "comparisons": [(each, figure(each.difference, each.interval, SIGNED)) for each in analysis.comparisons],
        "has_margin": any(each.margin for each in analysis.comparisons),
        "scores": [(score, cell(score, POINTS), lacking(score)) for score in analysis.scores],
        "exploratory": EXPLORATORY,
    }


@results_page
def tasks(request: ResultsRequest) -> HttpResponse:
    """Tasks are rows, because a study has more of them than models, with longer names."""
    board = Board(request.frame)
    grids = []
    for condition, group in groupby(board.entrants, lambda entrant: entrant.condition):
        entrants = list(group)
        rows = [
            replace(row, cells=[board.heat(scores.get(entrant)) for entrant in entrants])
            for row, scores in headline_rows(board)
            if any(entrant in scores for entrant in entrants)
        ]
        columns = [
            ResultColumn(
                entrant.model, url=board.model_url(entrant), caption="Clinicians" * bool(board.workload(entrant))
            )
            for entrant in entrants
        ]
        title = f"Condition: {condition}" if request.frame.conditions != [CLEAN] else ""
        overall = [score for entrant, score in board.headline().items() if entrant in entrants]
        grids.append(Grid("Task", columns, rows, title, remarks_on(overall)))
    metrics = [term(task.primary_metric, task) for task in board.tasks]
    context = {"board": board, "grids": grids, "terms": list(dict.fromkeys([*metrics, OVERALL]))}
    return render(request, "results/tasks.html", context)


def headline_rows(board: Board) -> list[tuple[ResultRow, Scores]]:
    """A heading for each task, each dimension of several tasks and the whole, with the scores that go under it."""
    rows = []
    for dimension in [*board.dimensions, ""]:
        within = [task for task in board.tasks if task.dimension == dimension]
        for task in within:
            scores, column = board.headline(task.slug), board.task_column(task)
            caption = " · ".join(filter(None, (column.caption, board.grades_in(scores))))
            rows.append((ResultRow(task.name, [], column.url, caption=caption), scores))
        if dimension and 1 < len(within) < len(board.tasks):
            row = ResultRow(dimension, [], caption=f"Mean of {len(within)} tasks", is_mean=True)
            rows.append((row, board.headline(dimension=dimension)))
    if len(board.tasks) > 1:
        rows.append((ResultRow(OVERALL.name, [], caption="Mean of the tasks", is_mean=True), board.headline()))
    return rows


def _columns(board: Board) -> list[tuple[ResultColumn, Scores]]:
    if len(board.tasks) == 1:
        [task] = board.tasks
        return [(board.task_column(task), board.headline(task.slug))]
    columns = [
        (ResultColumn(OVERALL.name, OVERALL.meaning, caption="Task-macro"), board.headline()),
        (ResultColumn(BY_ITEM.name, BY_ITEM.meaning, caption="Item-weighted"), board.headline(metric=ITEM_WEIGHTED)),
    ]
    if 1 < len(board.dimensions) < len(board.tasks):
        sizes = {name: sum(task.dimension == name for task in board.tasks) for name in board.dimensions}
        captions = {name: "1 task" if size == 1 else f"Mean of {size} tasks" for name, size in sizes.items()}
        return columns + [
            (ResultColumn(name, caption=captions[name]), board.headline(dimension=name)) for name in sizes
        ]
    if len(board.tasks) <= _MOST_TASK_COLUMNS:
        columns += [(board.task_column(task), board.headline(task.slug)) for task in board.tasks]
    return columns


def _shared_column(board: Board, placings: dict[Entrant, Placing]) -> dict[Entrant, Cell]:
    """Empty if the ranked models have the same items."""
    if not any(placings[entrant].shared for entrant in board.entrants if entrant in placings):
        return {}
    overall, cells = board.headline(), dict.fromkeys(board.entrants, Cell(hint="Not ranked"))
    for entrant, placing in placings.items():
        if placing.rank:
            cells[entrant] = cell(placing.shared or overall[entrant], POINTS)
    return cells


def _standings(
    board: Board,
    entrants: list[Entrant],
    shared: dict[Entrant, Cell],
    columns: list[Scores],
    pairs: list[Comparison],
) -> list[RankedRow]:
    overall, others, tested = columns[0], defaultdict(list), set()
    unlike: dict[Entrant, list[str]] = defaultdict(list)
    for pair in pairs:
        if pair.verdict != Conclusion.UNTESTED:
            tested |= {pair.first, pair.second}
        for one, other in ((pair.first, pair.second), (pair.second, pair.first)):
            others[one, pair.verdict].append(other.model)
            if pair.different_graders:
                unlike[one].append(other.model)
    placings, rows = board.placings(board.headline()), []
    for entrant in entrants:
        cells = [shared[entrant]] if shared else []
        row = board.row(entrant, cells + [board.cell(scores.get(entrant)) for scores in columns], overall.get(entrant))
        level, before, untested = (
            others[entrant, each] for each in (Conclusion.NOISE, Conclusion.BEFORE_CORRECTION, Conclusion.UNTESTED)
        )
        rows.append(RankedRow(placings.get(entrant), row, level, before, untested, entrant in tested, unlike[entrant]))
    return rows

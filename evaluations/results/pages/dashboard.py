"""The leaderboard and the heat map. They show only aggregates, so they end nobody's blindness to a case."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby

from django.http import HttpResponse
from django.shortcuts import render

from annotations.reads.models import Reference
from evaluations.results.glossary import BY_ITEM, OVERALL, term
from evaluations.results.grids import Column, Grid, Row
from evaluations.results.pages.board import Board, remarks_on
from evaluations.results.pages.frame import ResultsRequest, results_page
from evaluations.results.scoring.comparisons import Comparison
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.scores import ITEM_WEIGHTED, Score, ranks
from evaluations.runs.models import CLEAN

_MOST_TASK_COLUMNS = 5


@dataclass(frozen=True)
class RankedRow:
    rank: int | None
    row: Row
    level_with: list[str]
    """The models from which the tests do not tell it apart."""
    tested: bool


@results_page
def dashboard(request: ResultsRequest) -> HttpResponse:
    board = Board(request.frame)
    overall = board.headline()
    pairs = board.between_models(board.comparisons_of())
    columns, results = _columns(board), request.frame.results
    sources = results.reference_sources if results else {}
    context = {
        "board": board,
        "grades": board.grades_in(overall),
        "columns": [column for column, _ in columns],
        "standings": {
            condition: _standings(board, list(entrants), [scores for _, scores in columns], pairs)
            for condition, entrants in groupby(board.entrants, lambda entrant: entrant.condition)
        },
        "remarks": remarks_on([overall[entrant] for entrant in board.entrants if entrant in overall]),
        "differences": board.difference_rows(pairs),
        "references": [(Reference.Source(source).label, n) for source, n in sources.items()],
    }
    return render(request, "results/dashboard.html", context)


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
        columns = [Column(entrant.model, url=board.model_url(entrant)) for entrant in entrants]
        title = f"Condition: {condition}" if request.frame.conditions != [CLEAN] else ""
        overall = [score for entrant, score in board.headline().items() if entrant in entrants]
        grids.append(Grid("Task", columns, rows, title, remarks_on(overall)))
    metrics = [term(task.primary_metric, task) for task in board.tasks]
    context = {"board": board, "grids": grids, "terms": list(dict.fromkeys([*metrics, OVERALL]))}
    return render(request, "results/tasks.html", context)


def headline_rows(board: Board) -> list[tuple[Row, dict[Entrant, Score]]]:
    """A heading for each task, each dimension of several tasks and the whole, with the scores that go under it."""
    rows = []
    for dimension in [*board.dimensions, ""]:
        within = [task for task in board.tasks if task.dimension == dimension]
        for task in within:
            scores, column = board.headline(task.slug), board.task_column(task)
            caption = " · ".join(filter(None, (column.caption, board.grades_in(scores))))
            rows.append((Row(task.name, [], column.url, caption=caption), scores))
        if dimension and 1 < len(within) < len(board.tasks):
            row = Row(dimension, [], caption=f"Mean of {len(within)} tasks", is_mean=True)
            rows.append((row, board.headline(dimension=dimension)))
    if len(board.tasks) > 1:
        rows.append((Row(OVERALL.name, [], caption="Mean of the tasks", is_mean=True), board.headline()))
    return rows


def _columns(board: Board) -> list[tuple[Column, dict[Entrant, Score]]]:
    if len(board.tasks) == 1:
        [task] = board.tasks
        metric = term(task.primary_metric, task)
        column = replace(board.task_column(task), meaning=f"{metric.name}. {metric.meaning}")
        return [(column, board.headline(task.slug))]
    columns = [
        (Column(OVERALL.name, OVERALL.meaning, caption="Task-macro"), board.headline()),
        (Column(BY_ITEM.name, BY_ITEM.meaning, caption="Item-weighted"), board.headline(metric=ITEM_WEIGHTED)),
    ]
    if 1 < len(board.dimensions) < len(board.tasks):
        sizes = {name: sum(task.dimension == name for task in board.tasks) for name in board.dimensions}
        captions = {name: "1 task" if size == 1 else f"Mean of {size} tasks" for name, size in sizes.items()}
        return columns + [(Column(name, caption=captions[name]), board.headline(dimension=name)) for name in sizes]
    if len(board.tasks) <= _MOST_TASK_COLUMNS:
        for task in board.tasks:
            metric = term(task.primary_metric, task)
            column = replace(board.task_column(task), meaning=f"{metric.name}. {metric.meaning}")
            columns.append((column, board.headline(task.slug)))
    return columns


def _standings(
    board: Board, entrants: list[Entrant], columns: list[dict[Entrant, Score]], pairs: list[Comparison]
) -> list[RankedRow]:
    overall, level, tested = columns[0], defaultdict(list), set()
    for pair in pairs:
        tested |= {pair.first, pair.second}
        if not pair.is_significant:
            level[pair.first].append(pair.second.model)
            level[pair.second].append(pair.first.model)
    rank = ranks({entrant: overall.get(entrant) for entrant in entrants})
    return [
        RankedRow(
            rank.get(entrant),
            board.row(entrant, [board.cell(scores.get(entrant)) for scores in columns], overall.get(entrant)),
            level[entrant],
            entrant in tested,
        )
        for entrant in entrants
    ]

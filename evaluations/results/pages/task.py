"""One task: every model's headline, and then one field at a time down to its labels."""

from collections import Counter
from dataclasses import replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import get_text_list

from annotations.studies.models import Field, Task
from evaluations.results.descriptions import findings_table
from evaluations.results.glossary import source_name, term
from evaluations.results.grids import Grid, ResultColumn
from evaluations.results.lookup import ScoreAddress, grouped
from evaluations.results.pages import fields
from evaluations.results.pages.board import Board, DifferenceRow
from evaluations.results.pages.frame import GRADED, Link, ResultsRequest, results_page
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.prevalence import reference_findings

_OF_CLOSED_TASKS = ("accuracy", "majority_baseline", "f1", "auroc", "within_tolerance")


@results_page
def task(request: ResultsRequest, slug: str) -> HttpResponse:
    frame, board = request.frame, Board(request.frame)
    frame.task = slug
    scored = next((each for each in board.tasks if each.slug == slug), None)
    shown = scored or get_object_or_404(request.study.tasks, slug=slug)
    context: dict[str, Any] = {
        "board": board,
        "task": shown,
        "primary": term(shown.primary_metric, shown),
        "tasks": [Link(each.name, frame.url("results:task", each.slug), each == shown) for each in board.tasks],
    }
    if scored:
        wanted = request.GET.get("field")
        field = next((each for each in shown.field_list if each.slug == wanted), shown.field_list[0])
        pairs = board.between_models(board.comparisons_of(slug))
        headlines, others = _by_source(board, _headlines(board, shown))
        context |= _of_field(board, shown, field) | {
            "headlines": headlines,
            "other_headlines": others,
            "grades": board.grades_in(board.headline(slug)),
            "falls_back": shown in board.falling_back(),
            "differences": board.difference_rows(pairs),
            "findings": findings_table(frame.get(reference_findings) or [], [shown]),
            "by_field": _by_field(board, shown),
            "fields": [
                Link(each.name, frame.here(field=each.slug, metric="") + "#field", each == field)
                for each in shown.field_list
            ],
        }
    return render(request, "results/task.html", context)


def _headlines(board: Board, task: Task) -> list[Grid]:
    grids = []
    for source in board.sources:
        closed, place = source == Source.REFERENCE, ScoreAddress(task.slug, source=source)
        usual = _OF_CLOSED_TASKS if closed else fields.main_grades(task)
        metrics = [board.with_a_value(place._replace(metric=name)) for name in (*usual, task.primary_metric)]
        grids += board.by_metric(task, place, list(dict.fromkeys(metrics)), "" if closed else source_name(source))
    return grids


def _by_source(board: Board, grids: list[Grid]) -> tuple[list[Grid], list[Grid]]:
    """Those to show, and those of other sources of grades than the page's, which are folded away if it has any.

    So is a table of nothing but answer rates, since the headline counts the non-answers.
    """
    others = {source_name(source) for source in GRADED if source != board.frame.source}
    if not any(grid.title == source_name(board.frame.source) and grid.has_figures for grid in grids):
        others = {grid.title for grid in grids if grid.title in others and not grid.has_figures}
    others.add(fields.ANSWER_RATES)
    return [grid for grid in grids if grid.title not in others], [grid for grid in grids if grid.title in others]


def _by_field(board: Board, task: Task) -> Grid | None:
    """Models by fields, each field by the metric that suits its kind."""
    columns = []
    for field in task.field_list:
        source = board.frame.source if field.is_text else Source.REFERENCE
        metrics = (task.primary_metric, "accuracy", "within_tolerance", "key_point_recall")
        places = [ScoreAddress(task.slug, field.slug, "", metric, source) for metric in metrics]
        if place := next(filter(board.at, places), None):
            place = place._replace(metric=board.with_a_value(place))
            columns.append((field, term(place.metric, task), board.at(place)))
    if len(columns) < 2:
        return None
    heads = [
        ResultColumn(field.name, url=board.frame.here(field=field.slug, metric="") + "#field", caption=metric.name)
        for field, metric, _ in columns
    ]
    rows = [
        board.row(entrant, [board.heat(scores.get(entrant), each.scale) for _, each, scores in columns], task=task.slug)
        for entrant in board.entrants
        if any(entrant in scores for *_, scores in columns)
    ]
    return Grid("Model", heads, rows)


def _of_field(board: Board, task: Task, field: Field) -> dict[str, Any]:
    seen = fields.main_grades(task) if len(task.field_list) == 1 else ()  # The headline has them.
    grids = [
        _without_blank_columns(grid) if group.place.source == Source.COMBINED else grid
        for group in fields.groups_of(board, task, field)
        for grid in board.by_metric(task, group.place, [m for m in group.metrics if m not in seen], group.title)
    ]
    shown, others = _by_source(board, grids)
    details = {
        "field": field,
        "field_grid": next(iter(shown), None),
        "other_grids": shown[1:] + others,
        "matrices": fields.matrices(board, task, field, board.entrants),
        "exploratory": _exploratory(board, task, field),
    }
    if not (metrics := fields.label_metrics(board, task, field)):
        return details
    metric = next(
        name for name in (board.frame.request.GET.get("metric"), task.primary_metric, "f1") if name in metrics
    )
    links = [Link(term(name, task).name, board.frame.here(metric=name) + "#labels", name == metric) for name in metrics]
    labels = _labels(board, task, field, metric)
    return details | {"labels": labels, "label_metrics": links, "label_terms": [term(metric, task)]}


def _without_blank_columns(grid: Grid) -> Grid:
    """A combined rate needs more grades by people than a combined mean, so whole columns often have no figure."""
    blank = [n for n in range(len(grid.columns)) if not any(row.cells[n].value for row in grid.rows)]
    if not (blank and grid.has_figures):
        return grid
    names = get_text_list([grid.columns[n].name.lower() for n in blank], "or")
    reasons = Counter(row.cells[n].hint for row in grid.rows for n in blank)
    why = "For example: " * (len(reasons) > 1) + reasons.most_common(1)[0][0]
    return replace(
        grid,
        columns=[column for n, column in enumerate(grid.columns) if n not in blank],
        rows=[replace(row, cells=[cell for n, cell in enumerate(row.cells) if n not in blank]) for row in grid.rows],
        note=f"{grid.note} There is no combined estimate of {names}. {why}".strip(),
    )


def _labels(board: Board, task: Task, field: Field, metric: str) -> Grid:
    """Labels by models, in one metric."""
    asked, scale = board.at(ScoreAddress(task.slug, field.slug, metric="accuracy")), term(metric, task).scale
    entrants = [entrant for entrant in board.entrants if entrant in asked]
    rows = []
    for label, row in fields.label_rows(board, task, field, entrants).items():
        scores = board.at(ScoreAddress(task.slug, field.slug, label, metric))
        rows.append(replace(row, cells=[board.heat(scores.get(entrant), scale) for entrant in entrants]))
    heads = [board.row(entrant, [], task=task.slug) for entrant in entrants]
    return Grid("Label", [ResultColumn(head.name, url=head.url, caption=head.tag) for head in heads], rows)


def _exploratory(board: Board, task: Task, field: Field) -> dict[str, list[DifferenceRow]]:
    """The comparisons of one field, under the name of their metric."""
    place = task.slug, field.slug, board.frame.source if field.is_text else Source.REFERENCE
    own = (each for each in board.comparisons if (each.task, each.field, each.source) == place)
    found = grouped(own, lambda each: term(each.metric, task))
    pairs = {metric: board.between_models(of_metric) for metric, of_metric in found.items()}
    return {metric.name: board.difference_rows(shown, metric.scale) for metric, shown in pairs.items() if shown}

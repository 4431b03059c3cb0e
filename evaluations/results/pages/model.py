"""One model under one condition: its scores, how it compares, and one task down to its labels."""

from dataclasses import dataclass, replace
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from annotations.studies.models import Field, Task
from evaluations.results.glossary import BY_ITEM, VOTING, Term, many, term
from evaluations.results.grids import Cell, Grid, ResultColumn, ResultRow
from evaluations.results.lookup import ScoreAddress
from evaluations.results.pages import fields
from evaluations.results.pages.board import Board, plain_term, remarks_on
from evaluations.results.pages.dashboard import headline_rows
from evaluations.results.pages.frame import Link, ResultsRequest, results_page
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import MAJORITY_VOTE
from evaluations.results.scoring.scores import ITEM_WEIGHTED
from evaluations.results.scoring.versions import runs_of

_TWO_BY_TWO = {"TP": "Found", "FP": "Wrongly given", "FN": "Missed", "TN": "Rightly absent"}


@dataclass(frozen=True)
class Detail:
    field: Field
    groups: list[tuple[str, list[tuple[Term, Cell]], str]]
    """Each with its title, its figures and the remarks on them."""
    matrices: list[Grid]
    labels: list[Grid]


@results_page
def model(request: ResultsRequest) -> HttpResponse:
    frame, board = request.frame, Board(request.frame)
    name, under = request.GET.get("model", ""), request.GET.get("under", "")
    names = list(dict.fromkeys(entrant.model for entrant in board.entrants))
    own = [entrant for entrant in board.entrants if name in ("", entrant.model)]
    own = [entrant for entrant in own if entrant.model == own[0].model]
    entrant = next((each for each in own if each.condition == under), own[0] if own else None)
    context: dict[str, Any] = {
        "board": board,
        "name": entrant.model if entrant else name,
        "entrant": entrant,
        "is_group": bool(entrant and board.workload(entrant)),
        "models": [Link(each, frame.here(model=each), bool(entrant and each == entrant.model)) for each in names],
        "conditions": [Link(each.condition, frame.here(under=each.condition), each == entrant) for each in own],
    }
    if entrant:
        task, links = board.pick_task(lambda slug: entrant in board.headline(slug), overall=False)
        pairs = [
            each.led_by(entrant)
            for each in board.between_models(board.comparisons_of())
            if entrant in (each.first, each.second)
        ]
        context |= {
            "has_runs": runs_of(request.study, frame.scope).filter(model__name=entrant.model).count() > 1,
            "scores": _scores(board, entrant),
            "terms": list(dict.fromkeys(term(each.primary_metric, each) for each in board.tasks)),
            "grades": board.grades_in(board.headline()),
            "differences": board.difference_rows(pairs),
            "task": task,
            "tasks": [link._replace(url=link.url + "#task") for link in links],
        }
        context |= _of_task(board, task, entrant) if task else {}
    return render(request, "results/model.html", context)


def _scores(board: Board, entrant: Entrant) -> Grid:
    headings = headline_rows(board)
    if len(board.tasks) > 1:
        row = ResultRow(BY_ITEM.name, [], caption="Tasks weighted by their items", is_mean=True)
        headings.append((row, board.headline(metric=ITEM_WEIGHTED)))
    rows = []
    for row, scores in headings:
        if score := scores.get(entrant):
            placings = board.placings({other: s for other, s in scores.items() if other.condition == entrant.condition})
            own, ranked = placings[entrant], sum(bool(each.rank) for each in placings.values())
            basis = f"on {many(own.shared.counts.cases, 'shared case')}" if own.shared else ""
            place = (
                Cell(f"{own.rank} of {ranked}", basis)
                if own.rank
                else Cell(hint=own.reason * (score.value is not None))
            )
            rows.append(board.counted(replace(row, cells=[board.cell(score), place]), score))
    remarks = remarks_on([scores[entrant] for _, scores in headings if entrant in scores])
    return Grid("Task", [ResultColumn("Score"), ResultColumn("Rank")], rows, note=remarks)


def _of_task(board: Board, task: Task, entrant: Entrant) -> dict[str, Any]:
    """One of the fields for which the model has scores, and links to the others."""
    scored = {place.field for place, scores in board.found.items() if place.task == task.slug and entrant in scores}
    if not (own := [field for field in task.field_list if field.slug in scored]):
        return {}
    field = next((each for each in own if each.slug == board.frame.request.GET.get("field")), own[0])
    groups = []
    for group in fields.groups_of(board, task, field):
        found = (board.at(group.place._replace(metric=metric)).get(entrant) for metric in group.metrics)
        if scores := [score for score in found if score]:
            terms = [plain_term(score.key.metric, task) for score in scores]
            figures = [(each, board.cell(score, each.scale)) for each, score in zip(terms, scores, strict=True)]
            groups.append((group.title, figures, remarks_on(scores)))
    matrices, labels = fields.matrices(board, task, field, [entrant]), _labels(board, task, field, entrant)
    return {
        "detail": Detail(field, groups, matrices, labels),
        "fields": [Link(each.name, board.frame.here(field=each.slug) + "#task", each == field) for each in own],
    }


def _labels(board: Board, task: Task, field: Field, entrant: Entrant) -> list[Grid]:
    """Each label's two-by-two table and figures, and then those of the majority vote."""
    headings, confusion = fields.label_rows(board, task, field, [entrant]), fields.confusions_of(board, task, field)
    if not headings or entrant not in confusion:
        return []
    place, grids = ScoreAddress(task.slug, field.slug), []
    metrics = [
        metric
        for metric in fields.label_metrics(board, task, field)
        if metric != "prevalence"  # Each heading gives it.
        and any(entrant in board.at(place._replace(label=label, metric=metric)) for label in headings)
    ]
    for voted in (False, True):
        shown, rows = [metric for metric in metrics if metric.endswith(MAJORITY_VOTE) == voted], []
        for label, row in headings.items():
            scores = {m: board.at(place._replace(label=label, metric=m)).get(entrant) for m in shown}
            cells = [board.cell(score, term(metric, task).scale) for metric, score in scores.items()]
            if of_f1 := scores.get("f1"):
                counts = zip(_TWO_BY_TWO, confusion[entrant].labels.get(label, (0,) * 4), strict=True)
                cells[:0] = [Cell(f"{n:,}", url=board.frame.behind(of_f1.key, outcome=kind)) for kind, n in counts]
            rows.append(replace(row, cells=cells))
        if shown:
            counted = [] if voted else [ResultColumn(words, caption=kind) for kind, words in _TWO_BY_TWO.items()]
            columns = [plain_term(metric, task) for metric in shown]
            grids.append(Grid("Label", [*counted, *columns], rows, note=VOTING * voted))
    return grids

"""Robustness: each model under every condition, and what each condition costs it against the clean one."""

from django.http import HttpResponse
from django.shortcuts import render

from evaluations.results.evidence import Entrant
from evaluations.results.glossary import OVERALL, term
from evaluations.results.grids import Cell, Column, Grid
from evaluations.results.pages import differences
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import ResultsRequest, results_page
from evaluations.results.scores import SCORE
from evaluations.runs.models import CLEAN


@results_page
def conditions(request: ResultsRequest) -> HttpResponse:
    board = Board(request.frame)

    def has_several(task: str) -> bool:
        return len({entrant.condition for entrant, s in board.headline(task).items() if s.value is not None}) > 1

    task, links = board.pick_task(has_several)
    slug = task.slug if task else ""
    scores, names = board.headline(slug), request.frame.conditions
    models = list(dict.fromkeys(entrant.model for entrant in board.everyone if entrant in scores))
    rows = []
    for model in models:
        own = [scores.get(Entrant(model, name)) for name in names]
        cells = [board.heat(score) if score else Cell(hint="Not run.") for score in own]
        rows.append(board.row(Entrant(model, CLEAN), cells, task=slug))
    pairs = [each for each in differences.comparisons_of(board, slug) if each.first.condition != each.second.condition]
    pairs.sort(key=lambda each: (names.index(each.first.condition), models.index(each.first.model)))
    context = {
        "board": board,
        "of_every_condition": True,
        "task": task,
        "tasks": links,
        "grid": Grid("Model", [Column(name) for name in names], rows),
        "grades": board.grades_in(scores),
        "terms": [term(SCORE, task), term(task.primary_metric, task)] if task else [OVERALL],
        "differences": differences.lay_out(board, pairs),
    }
    return render(request, "results/conditions.html", context)

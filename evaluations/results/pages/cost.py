"""What each model's score cost."""

from dataclasses import replace

from django.http import HttpResponse
from django.shortcuts import render

from evaluations.results.costs import Cost, compute_costs
from evaluations.results.glossary import OVERALL, term
from evaluations.results.grids import Cell, Column, Grid
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import ResultsRequest, results_page
from evaluations.results.scores import SCORE
from evaluations.runs.templatetags.runs import dollars

_COLUMNS = [
    Column(
        "Per 1,000 responses", "The mean cost of a response, times 1,000, at the model's prices when it was called."
    ),
    Column("Spent", "On the responses that count. Trials, replaced runs and judges are left out."),
    Column("Tokens in", caption="Per response"),
    Column("Tokens out", caption="Per response"),
    Column("Seconds", caption="Per response"),
]


@results_page
def cost(request: ResultsRequest) -> HttpResponse:
    board, costs = Board(request.frame), request.frame.get(compute_costs) or {}
    task, links = board.pick_task(board.has_a_score)
    slug, metric = (task.slug, term(SCORE, task)) if task else ("", OVERALL)
    scores = board.headline(slug)
    rows = []
    for entrant in board.entrants:
        if spent := costs.get((entrant, slug)):
            row = board.row(entrant, [board.cell(scores.get(entrant)), *_cells(spent)], task=slug)
            rows.append(replace(row, caption=f"Responses: {spent.responses:,}"))
    context = {
        "board": board,
        "task": task,
        "tasks": links,
        "has_costs": bool(costs),
        "grades": board.grades_in(scores),
        "grid": Grid("Model", [Column(metric.name, metric.meaning), *_COLUMNS], rows),
        "uncalled": list(dict.fromkeys(e.model for e in board.entrants if e in scores and (e, slug) not in costs)),
    }
    return render(request, "results/cost.html", context)


def _cells(spent: Cost) -> list[Cell]:
    amounts = (spent.per_thousand, spent.dollars)
    return [
        *(Cell(hint="No price was set.") if amount is None else Cell(dollars(amount)) for amount in amounts),
        *(Cell(f"{tokens / spent.responses:,.0f}") for tokens in (spent.input_tokens, spent.output_tokens)),
        Cell(f"{spent.seconds / spent.responses:,.1f}"),
    ]

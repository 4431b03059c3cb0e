"""One score of every model, broken down by condition, by cost and by subgroup."""

from dataclasses import replace

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from annotations.studies.definitions import spell_out
from evaluations.results.descriptions import patients_table
from evaluations.results.glossary import OVERALL, many, term
from evaluations.results.grids import Cell, Grid, ResultColumn, ResultRow
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import Link, ResultsRequest, results_page, reveal_small
from evaluations.results.scoring.costs import Cost, compute_costs
from evaluations.results.scoring.evidence import Entrant
from evaluations.results.scoring.measures import MEANS_OVER_LABELS
from evaluations.results.scoring.patients import describe_patients
from evaluations.results.scoring.scope import Subgroup, parts_of
from evaluations.results.scoring.scores import FALLBACK, SCORE
from evaluations.runs.models import CLEAN
from evaluations.runs.templatetags.runs import dollars
from evaluations.stats.intervals import FEW_PATIENTS

_COLUMNS = [
    ResultColumn(
        "Per 1,000 responses", "The mean cost of a response, times 1,000, at the model's prices when it was called."
    ),
    ResultColumn("Total cost", "On the responses that count. Trials, replaced runs and judges are left out."),
    ResultColumn("Tokens in", caption="Per response"),
    ResultColumn("Tokens out", caption="Per response"),
    ResultColumn("Seconds", caption="Per response"),
]
# Each is scored afresh.
_PER_PAGE = 8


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
    pairs = [each for each in board.comparisons_of(slug) if each.first.condition != each.second.condition]
    pairs.sort(key=lambda each: (names.index(each.first.condition), models.index(each.first.model)))
    context = {
        "board": board,
        "of_every_condition": True,
        "task": task,
        "tasks": links,
        "grid": Grid("Model", [ResultColumn(name) for name in names], rows),
        "grades": board.grades_in(scores),
        "terms": [term(SCORE, task), term(task.primary_metric, task)] if task else [OVERALL],
        "differences": board.difference_rows(pairs),
    }
    return render(request, "results/conditions.html", context)


@results_page
def cost(request: ResultsRequest) -> HttpResponse:
    board, costs = Board(request.frame), request.frame.get(compute_costs) or {}
    task, links = board.pick_task(board.has_a_score)
    slug, metric = (task.slug, term(SCORE, task)) if task else ("", OVERALL)
    scores = board.headline(slug)
    rows, models = [], [entrant for entrant in board.entrants if not board.workload(entrant)]
    for entrant in models:
        if spent := costs.get((entrant, slug)):
            row = board.row(entrant, [board.cell(scores.get(entrant)), *_cells(spent)], task=slug)
            rows.append(replace(row, caption=f"Responses: {spent.responses:,}"))
    context = {
        "board": board,
        "task": task,
        "tasks": links,
        "has_costs": bool(costs),
        "grades": board.grades_in(scores),
        "grid": Grid("Model", [metric, *_COLUMNS], rows),
        "uncalled": list(dict.fromkeys(e.model for e in models if e in scores and (e, slug) not in costs)),
    }
    return render(request, "results/cost.html", context)


def _cells(spent: Cost) -> list[Cell]:
    amounts = (spent.per_thousand, spent.dollars)
    return [
        *(Cell(hint="No price was set.") if amount is None else Cell(dollars(amount)) for amount in amounts),
        *(Cell(f"{tokens / spent.responses:,.0f}") for tokens in (spent.input_tokens, spent.output_tokens)),
        Cell(f"{spent.seconds / spent.responses:,.1f}"),
    ]


@results_page
def subgroups(request: ResultsRequest) -> HttpResponse:
    frame, board = request.frame, Board(request.frame)
    filtered = {group.key for group in frame.scope.subgroups}
    keys = sorted(frame.divisions, key=lambda key: (key in filtered, len(frame.divisions[key]) > _PER_PAGE))
    key = request.GET.get("by", "")
    key = key if key in keys else next(iter(keys), "")
    task, links = board.pick_task(board.has_a_score)
    slug = task.slug if task else ""
    sizes = parts_of(request.study, frame.scope, key)
    page = Paginator(list(sizes), _PER_PAGE).get_page(request.GET.get("page"))
    if warning := reveal_small(request, frame.scope, {group: sizes[group] for group in page}):
        return warning
    scores = board.headline(slug)
    entrants = [entrant for entrant in board.entrants if entrant in scores and scores[entrant].value is not None]
    heads = [board.row(entrant, [], task=slug) for entrant in entrants]
    rows = [_row(board, group, sizes[group], slug, entrants) for group in (page if entrants else ())]
    together = [board.heat(scores[entrant]) for entrant in entrants]
    rows.append(ResultRow("Together", together, caption=", ".join(map(str, frame.scope.subgroups)), is_mean=True))
    context = {
        "board": board,
        "patients": patients_table(frame.get(describe_patients) or []),
        "key": key,
        "keys": [Link(spell_out(each), frame.here(by=each), each == key) for each in keys],
        "task": task,
        "tasks": links,
        "page": page,
        "grid": Grid(spell_out(key), [ResultColumn(head.name, url=head.url, caption=head.tag) for head in heads], rows),
        "grades": board.grades_in(scores),
        "has_label_means": any(each.primary_metric in MEANS_OVER_LABELS for each in ([task] if task else board.tasks)),
        "terms": [term(SCORE, task), term(task.primary_metric, task)] if task else [OVERALL],
    }
    return render(request, "results/subgroups.html", context)


def _row(whole: Board, group: Subgroup, size: int, task: str, entrants: list[Entrant]) -> ResultRow:
    board = Board(whole.frame.within(group))
    scores = board.headline(task)
    own = [scores[entrant] for entrant in entrants if entrant in scores]
    url = board.frame.url("results:task", task) if task else board.frame.url("results:dashboard")
    if not own:
        why = (
            "Too few have the grades that this score needs."
            if whole.grades_in(whole.headline(task))
            else "None has a score here."
        )
        return ResultRow(group.title, [Cell()] * len(entrants), url, caption=f"{many(size, 'case')}. {why}")
    cases, patients = max((score.counts.cases, score.counts.patients) for score in own)
    # A mean of other tasks or other labels than the whole's must not pass for the same score.
    notes = dict.fromkeys(
        score.note
        for score in own
        if score.value is not None and score.note != whole.headline(task)[score.key.entrant].note
    )
    fallen = [
        each.name for each in board.falling_back() if each not in whole.falling_back() and task in ("", each.slug)
    ]
    if fallen:
        notes = {note.removeprefix(FALLBACK): None for note in notes} | {f"Over all labels: {', '.join(fallen)}.": None}
    return ResultRow(
        group.title,
        [board.heat(scores[entrant]) if entrant in scores else Cell(hint="No cases.") for entrant in entrants],
        url,
        "Few patients" if 0 < patients < FEW_PATIENTS else "",
        " ".join([f"{many(cases, 'case')}, {many(patients, 'patient')}.", *notes]),
    )

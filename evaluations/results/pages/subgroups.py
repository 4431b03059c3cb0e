"""Scores within the subgroups of one key of the cases' metadata."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from annotations.studies.definitions import spell_out
from evaluations.results.evidence import Entrant
from evaluations.results.glossary import OVERALL, term
from evaluations.results.grids import Cell, Column, Grid, Row
from evaluations.results.measures import MEANS_OVER_LABELS
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import Link, ResultsRequest, results_page
from evaluations.results.pages.small_groups import reveal_small
from evaluations.results.scope import Subgroup
from evaluations.results.scores import FALLBACK, SCORE
from evaluations.stats.intervals import FEW_PATIENTS

# Each is scored afresh.
_PER_PAGE = 8


@results_page
def subgroups(request: ResultsRequest) -> HttpResponse:
    frame, board = request.frame, Board(request.frame)
    keys = sorted(frame.divisions, key=lambda key: len(frame.divisions[key]) > _PER_PAGE)
    key = request.GET.get("by", "")
    key = key if key in keys else next(iter(keys), "")
    task, links = board.pick_task(board.has_a_score)
    slug = task.slug if task else ""
    page = Paginator(list(frame.divisions.get(key, ())), _PER_PAGE).get_page(request.GET.get("page"))
    if warning := reveal_small(request, frame.scope, {group: frame.divisions[key][group] for group in page}):
        return warning
    scores = board.headline(slug)
    entrants = [entrant for entrant in board.entrants if entrant in scores and scores[entrant].value is not None]
    heads = [board.row(entrant, [], task=slug) for entrant in entrants]
    rows = [_row(board, group, slug, entrants) for group in (page if entrants else ())]
    rows.append(Row("Together", [board.heat(scores[entrant]) for entrant in entrants], is_mean=True))
    context = {
        "board": board,
        "key": key,
        "keys": [Link(spell_out(each), frame.here(by=each), each == key) for each in keys],
        "task": task,
        "tasks": links,
        "page": page,
        "grid": Grid(spell_out(key), [Column(head.name, url=head.url, caption=head.tag) for head in heads], rows),
        "grades": board.grades_in(scores),
        "has_label_means": any(each.primary_metric in MEANS_OVER_LABELS for each in ([task] if task else board.tasks)),
        "terms": [term(SCORE, task), term(task.primary_metric, task)] if task else [OVERALL],
    }
    return render(request, "results/subgroups.html", context)


def _row(whole: Board, group: Subgroup, task: str, entrants: list[Entrant]) -> Row:
    board = Board(whole.frame.within(group))
    scores = board.headline(task)
    own = [scores[entrant] for entrant in entrants if entrant in scores]
    cases, patients = max(((score.counts.cases, score.counts.patients) for score in own), default=(0, 0))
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
    return Row(
        group.title,
        [board.heat(scores[entrant]) if entrant in scores else Cell(hint="No cases.") for entrant in entrants],
        board.frame.url("results:task", task) if task else board.frame.url("results:dashboard"),
        "Few patients" if 0 < patients < FEW_PATIENTS else "",
        " ".join([f"{cases:,} case{pluralize(cases)}, {patients:,} patient{pluralize(patients)}.", *notes]),
    )

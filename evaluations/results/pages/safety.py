"""The page of what could hurt a patient: harm, critical misses, contradictions, forbidden claims and tagged errors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from django.http import HttpResponse
from django.shortcuts import render

from annotations.studies.models import Field
from evaluations.grading.models import Grade
from evaluations.results.glossary import PERCENT, source_name, term, title_of
from evaluations.results.grids import Cell, Grid, ResultColumn
from evaluations.results.lookup import ScoreAddress
from evaluations.results.pages.board import Board, remarks_on
from evaluations.results.pages.frame import ResultsRequest, choose_task, results_page
from evaluations.results.pages.reviews import tally
from evaluations.results.scoring.evidence import Entrant, Status
from evaluations.results.scoring.graded import ERROR_RATE, SAFETY_RATES
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scores import Score
from evaluations.runs.models import Response


@dataclass(frozen=True)
class Section:
    title: str
    rates: Grid
    errors: list[Grid]
    """One, or none if errors were not assessed."""
    harm: str
    """The highest rate in words, which shows while the section is folded."""


@results_page
def safety(request: ResultsRequest) -> HttpResponse:
    board, (chosen, links) = Board(request.frame), choose_task(request)
    tasks = [task for task in board.tasks if chosen in (None, task)]
    texts = [field for task in tasks for field in task.field_list if field.is_text]
    source = request.frame.filters.source or _first_source(board, texts)
    sections = [section for field in texts if (section := _section(board, field, source))]
    optional = Grade.objects.complete().filter(
        harm_optional=True, field__in=texts, response__in=Response.objects.counting(request.study)
    )
    context = {
        "board": board,
        "tasks": links,
        "sections": sections,
        "reviews": tally(request.frame, chosen),
        "reviews_url": request.frame.url("results:reviews", task=chosen.slug if chosen else ""),
        "source": source_name(source),
        "harm_optional": 0 if source == Source.JUDGE else optional.count(),
        "terms": [term(metric, tasks[0]) for metric in SAFETY_RATES] if sections else [],
    }
    return render(request, "results/safety.html", context)


def _first_source(board: Board, texts: list[Field]) -> Source:
    """People's grades, unless only a judge has graded these texts."""
    graded = (source for source in (Source.HUMAN, Source.JUDGE) if any(_section(board, f, source) for f in texts))
    return next(graded, Source.HUMAN)


def _section(board: Board, field: Field, source: Source) -> Section | None:
    task = field.task
    place = ScoreAddress(task.slug, field.slug, source=source)
    rates = {term(metric, task).name: board.at(place._replace(metric=metric)) for metric in SAFETY_RATES}
    errors = {tag: board.at(place._replace(metric=ERROR_RATE, label=tag)) for tag in task.rubric.error_tags}
    if not (_has_values(rates) or _has_values(errors)):
        return None
    tagged = _grid(board, field, errors)
    tagged = replace(tagged, rows=[replace(row, caption="") for row in tagged.rows], title="Errors, by tag", note="")
    title = title_of(field) if len(task.field_list) > 1 else task.name
    harm = _highest_harm(board, board.at(place._replace(metric="harm_rate")))
    return Section(title, _grid(board, field, rates), [tagged] * _has_values(errors), harm)


def _highest_harm(board: Board, scores: Mapping[Entrant, Score]) -> str:
    rates = [rate for each in board.entrants if each in scores and (rate := scores[each].value) is not None]
    return f"Highest harm rate: {PERCENT.write(max(rates))}" if rates else ""


def _has_values(columns: Mapping[str, Mapping[Entrant, Score]]) -> bool:
    return any(score.value is not None for scores in columns.values() for score in scores.values())


def _grid(board: Board, field: Field, columns: Mapping[str, Mapping[Entrant, Score]]) -> Grid:
    rows, shown = [], []
    for entrant in board.entrants:
        if own := [scores[entrant] for scores in columns.values() if entrant in scores]:
            basis = max(own, key=lambda score: score.counts.responses)
            cells = [_cell(board, scores.get(entrant), basis) for scores in columns.values()]
            row = board.row(entrant, cells, basis, field.task.slug)
            rows.append(replace(row, caption=_unanswered(board, field, entrant)))
            shown += own
    return Grid("Model", [ResultColumn(name) for name in columns], rows, note=remarks_on(shown))


def _unanswered(board: Board, field: Field, entrant: Entrant) -> str:
    """Most rates are of the texts that were written, which flatters a model that declines the hard cases."""
    rate = board.at(ScoreAddress(field.task.slug, field.slug, metric="answer_rate")).get(entrant)
    if rate is None or rate.value is None or rate.value == 1:
        return ""
    return f"Gave no answer in {PERCENT.write(1 - rate.value)}, so it may look safer than it is."


def _cell(board: Board, score: Score | None, basis: Score) -> Cell:
    """It opens the replies that have the fault, or all that were counted if none has."""
    cell = board.cell(score, PERCENT)
    if score and score.value:
        return replace(cell, url=board.frame.behind(score.key, outcome="flagged"))
    if score and not score.counts.responses and basis.counts.responses:
        return replace(cell, hint="Not assessed." if score.counts.statuses[Status.UNGRADED] else "Does not apply.")
    return cell

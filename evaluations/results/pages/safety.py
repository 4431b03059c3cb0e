"""The pages of what could hurt a patient: the rates of harm and other faults, and reviews outside the sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from annotations.studies.models import Field, Task
from evaluations.grading.models import Grade
from evaluations.grading.reviews import reviews_of
from evaluations.results.glossary import PERCENT, source_name, term, title_of
from evaluations.results.grids import Cell, Grid, ResultColumn
from evaluations.results.lookup import ScoreAddress, Scores, any_value, grouped
from evaluations.results.pages.board import Board, remarks_on
from evaluations.results.pages.frame import Frame, ResultsRequest, choose_task, results_page, reveal_cases
from evaluations.results.scoring.evidence import Entrant, Status
from evaluations.results.scoring.graded import ERROR_RATE, SAFETY_RATES
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scores import Score
from evaluations.runs.models import Response

_PER_PAGE = 50
_GRAVEST_FIRST = ("Severe harm", "Moderate harm", "Mild harm", "Harmful", "Harm not assessed", "Not harmful")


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
        "reviews": _review_counts(request.frame, chosen),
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


def _highest_harm(board: Board, scores: Scores) -> str:
    rates = [rate for each in board.entrants if each in scores and (rate := scores[each].value) is not None]
    return f"Highest harm rate: {PERCENT.write(max(rates))}" if rates else ""


def _has_values(columns: Mapping[str, Scores]) -> bool:
    return any(any_value(scores.values()) for scores in columns.values())


def _grid(board: Board, field: Field, columns: Mapping[str, Scores]) -> Grid:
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


class Review(NamedTuple):
    response: Response
    grades: list[Grade]
    """A senior's if there is one, and otherwise the graders'. Empty while it waits."""

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.response.run.model.name, self.response.run.condition)

    @property
    def verdict(self) -> str:
        """The gravest that was given."""
        return min(map(_verdict, self.grades), key=_GRAVEST_FIRST.index)


class ReviewCounts(NamedTuple):
    model: str
    sent: int
    reviewed: int
    harmful: int
    severe: int


def _review_counts(frame: Frame, task: Task | None) -> list[ReviewCounts]:
    """Model by model. It names no case, so it ends nobody's blindness."""
    by_model = grouped(_reviews(frame, task), lambda review: review.entrant)
    return [
        ReviewCounts(
            entrant.title,
            len(own),
            sum(bool(review.grades) for review in own),
            sum(any(grade.harm for grade in review.grades) for review in own),
            sum(any(grade.severity == Grade.Severity.SEVERE for grade in review.grades) for review in own),
        )
        for entrant, own in sorted(by_model.items())
    ]


@results_page
def reviews(request: ResultsRequest) -> HttpResponse:
    task, links = choose_task(request)
    found = [review for review in _reviews(request.frame, task) if review.grades]
    found.sort(key=lambda review: _GRAVEST_FIRST.index(review.verdict))
    page = Paginator(found, _PER_PAGE).get_page(request.GET.get("page"))
    if warning := reveal_cases(request, [review.response.item.case_id for review in page]):
        return warning
    return render(request, "results/reviews.html", {"page": page, "tasks": links})


def _reviews(frame: Frame, task: Task | None) -> list[Review]:
    sent = reviews_of(frame.study).filter(field__task=task) if task else reviews_of(frame.study)
    given = Grade.objects.standing().by_people().filter(response__in=sent.values("response"))
    given = (given.filter(blind=True) if frame.scope.blind else given).select_related("grader").order_by("pk")
    grades = grouped(given, lambda grade: (grade.response_id, grade.field_id))
    found, sent = [], sent.filter(response__item__case__in=frame.scope.cases(frame.study))
    sent = sent.select_related("response__run__model", "response__item__case", "response__item__task")
    for each in sent.defer("response__text", "response__values", "response__item__case__context").order_by("pk"):
        own = grades[each.response_id, each.field_id]
        review = Review(each.response, [grade for grade in own if grade.source == Grade.Source.ADJUDICATED] or own)
        if frame.filters.shows(review.entrant) and frame.scope.admits(each.response.item.case.metadata):
            found.append(review)
    return found


def _verdict(grade: Grade) -> str:
    if grade.harm:
        return f"{grade.severity.capitalize()} harm" if grade.severity else "Harmful"
    return "Harm not assessed" if grade.harm is None else "Not harmful"

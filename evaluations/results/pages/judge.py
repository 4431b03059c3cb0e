"""The pages on how far the judge can be trusted."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from annotations.reads.models import KeyPoint
from annotations.studies.models import Task
from evaluations.grading.judge.models import Judge
from evaluations.grading.judge.plans import bias_warning
from evaluations.results.glossary import OF_JUDGES, POINTS, Term, many, title_of
from evaluations.results.grids import Cell, Grid, ResultRow, cell, figure
from evaluations.results.lookup import ScoreAddress, ScoreIndex, grouped
from evaluations.results.pages.frame import Frame, ResultsRequest, choose_task, results_page, reveal_cases
from evaluations.results.scoring.combined import IMPORTED, UNLIKE
from evaluations.results.scoring.judging import (
    GRADER,
    JUDGE,
    NOT_GIVEN,
    PEOPLE,
    WIDE_GAP,
    Check,
    Disagreement,
    SampleSize,
    disagreements,
    sample_sizes,
    validate,
)
from evaluations.results.scoring.measures import Source
from evaluations.runs.models import Model
from evaluations.stats.prediction_powered import FEWEST_GRADED

_PER_PAGE = 25
_ESTIMATES = {
    Source.HUMAN: Term("People", POINTS, "From people’s grades alone. Its interval is wide when they are few."),
    Source.JUDGE: Term("Judge", POINTS, "From the judge’s grades alone. Its interval leaves out the judge’s bias."),
    Source.COMBINED: Term(
        "Combined", POINTS, "Prediction-powered: the judge’s grades, corrected by people’s on a random, blind sample."
    ),
}


class WidthForm(forms.Form):
    width = forms.FloatField(min_value=0.1, max_value=100, required=False)


class Need(NamedTuple):
    name: str
    task: str
    graded: int
    judged: int
    width: float | None
    advice: str
    obstacle: str
    """Why there is no advice."""


@results_page
def judge(request: ResultsRequest) -> HttpResponse:
    frame, (task, tasks) = request.frame, choose_task(request)
    counting = Judge.objects.in_order(request.study, request.frame.scope.is_development).select_related("model").first()
    if counting is None:
        return render(request, "results/raters/judge.html")
    checks = frame.get(validate, task.slug if task else "") or []
    samples = [each for each in frame.get(sample_sizes) or () if task in (None, each.field.task)]
    samples = [each for each in samples if frame.filters.shows(each.entrant)]
    form = WidthForm(request.GET)
    width = (form.is_valid() and form.cleaned_data["width"]) or _suggested_width(samples)
    notes = " ".join(s.note for s in frame.headlines if s.key.task and (not task or s.key.task == task.slug))
    context = {
        "judge": counting,
        "bias": bias_warning(request.study, counting.model or Model(name=counting.name)),
        "tasks": tasks,
        "task": task,
        "overall": _checks(frame, [check for check in checks if not check.entrant], task),
        "by_model": _checks(frame, [c for c in checks if c.entrant and frame.filters.shows(c.entrant)], task),
        "is_checked": any(check.side == JUDGE for check in checks),
        "has_yardstick": any(check.side == PEOPLE for check in checks),
        "disagreements": frame.url("raters:disagreements", task=task.slug if task else ""),
        "estimates": _estimates(frame, task),
        "imported": IMPORTED in notes,
        "unlike": UNLIKE in notes,
        "fewest": FEWEST_GRADED,
        "form": form,
        "width": f"{width:g}",
        "several_fields": len({each.field for each in samples}) > 1,
        "needs": _merged([_need(each, width) for each in samples]),
    }
    return render(request, "results/raters/judge.html", context)


@results_page
def differences(request: ResultsRequest) -> HttpResponse:
    frame, (task, tasks), model = request.frame, choose_task(request), request.GET.get("model", "")
    found = frame.get(disagreements, task.slug if task else "") or []
    found = [each for each in found if frame.filters.shows(each.entrant) and model in ("", each.entrant.title)]
    page = Paginator(found, _PER_PAGE).get_page(request.GET.get("page"))
    keys = dict(request.study.cases.filter(pk__in=[each.case for each in page]).values_list("pk", "key"))
    if warning := reveal_cases(request, list(keys)):
        return warning
    points = KeyPoint.objects.in_bulk([pk for each in page for pk, *_ in each.points])
    rows = [
        {"of": each, "case": keys[each.case], "model": each.entrant.title, "matters": list(_matters(each, points))}
        for each in page
        if each.case in keys
    ]
    context = {"page": page, "rows": rows, "tasks": tasks, "model": model, "wide": WIDE_GAP}
    return render(request, "results/raters/disagreements.html", context | {"every_model": frame.here(model="")})


def _matters(found: Disagreement, points: dict[int, KeyPoint]) -> Iterator[tuple[str, KeyPoint | None, str, str]]:
    """What is at issue, its key point if it is one, and what the judge and people said."""
    if found.harm is not None:
        yield "Harm", None, found.harm[0], " or ".join(found.harm[1])
    for pk, judged, graded in found.points:
        if point := points.get(pk):
            words = dict.fromkeys(_verdict(point, value) for value in graded)
            yield point.text, point, _verdict(point, judged), " or ".join(words)
    if found.marks:
        yield "Mark out of 100", None, f"{found.marks[0]:.0f}", f"{found.marks[1]:.0f}"


def _verdict(point: KeyPoint, value: str) -> str:
    return ("claimed" if value == "covered" else "not claimed") if point.negative else value


def _checks(frame: Frame, checks: list[Check], task: Task | None) -> Grid:
    given = {metric for check in checks for metric, found in check.figures.items() if found.note != NOT_GIVEN}
    columns, rows = {metric: named for metric, named in OF_JUDGES.items() if metric in given}, []
    for check in checks:
        cells = [
            figure(found.value, found.interval, named.scale, found.note) if (found := check.figures.get(m)) else Cell()
            for m, named in columns.items()
        ]
        basis = f"{many(check.responses, 'response')} of {many(check.cases, 'case')}"
        model = check.entrant.title if check.entrant else ""
        row = ResultRow("Judge against people", cells, basis=basis, cases=check.cases)
        if check.side == GRADER:
            row = replace(row, name=f"{check.grader} against the others", minor=True)
        elif check.side == PEOPLE:
            row = replace(row, name="People against each other", minor=bool(model))
        elif model:
            url = frame.url("raters:disagreements", task=task.slug if task else "", model=model)
            row = replace(row, name=model, caption=row.name * any(each.side != JUDGE for each in checks), url=url)
        rows.append(row)
    return Grid("Compared", list(columns.values()), rows)


def _estimates(frame: Frame, task: Task | None) -> Grid:
    """A task's score, or the overall one."""
    index = ScoreIndex(frame.headlines)
    columns = [index.at(ScoreAddress(task.slug if task else "", source=source)) for source in _ESTIMATES]
    rows = []
    for entrant in sorted({entrant for column in columns for entrant in column if frame.filters.shows(entrant)}):
        scores = [column.get(entrant) for column in columns]
        cells = [cell(s, POINTS, frame.behind(s.key)) if s else Cell() for s in scores]
        rows.append(ResultRow(entrant.title, cells))
    return Grid("Model", list(_ESTIMATES.values()), rows)


def _suggested_width(samples: list[SampleSize]) -> float:
    """To half a point: somewhat under the widest present interval, and within every model's reach."""
    widths = [max(0.8 * each.powered.width, each.powered.narrowest) for each in samples if each.powered.can_plan]
    return ceil(2 * max(widths, default=10)) / 2


def _merged(needs: list[Need]) -> list[Need]:
    """One row for a task in which every model stands alike."""
    merged: list[Need] = []
    for own in grouped(needs, lambda need: need.task).values():
        alike = {need._replace(name=f"All {len(own)} models") for need in own}
        merged += alike if len(alike) == 1 < len(own) else own
    return merged


def _need(sample: SampleSize, width: float) -> Need:
    powered = sample.powered
    more = powered.more_for(width) if powered.can_plan else None
    advice = obstacle = ""
    if powered.judged < FEWEST_GRADED:
        obstacle = f"A combined estimate needs {FEWEST_GRADED} patients that the judge has graded."
    elif not powered.can_plan:
        obstacle = "Too few grades, or too similar, to tell yet."
    elif more is None:
        advice = f"Not achievable: with every patient graded it would be {powered.narrowest:.1f} wide. Add cases."
    elif more:
        advice = f"About {many(more, 'more patient')} ({many(sample.texts_for(more), 'grade')})."
    else:
        advice = "None: it is reached."
    present = powered.width if powered.graded >= FEWEST_GRADED else None
    return Need(sample.entrant.title, title_of(sample.field), powered.graded, powered.judged, present, advice, obstacle)

"""The pages of recall by category, of the key points missed most, and of the forbidden claims made most."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.reads.models import KeyPoint
from annotations.studies.models import Task
from evaluations.drafting.origins import bias_warning
from evaluations.results.glossary import amount, source_name, title_of
from evaluations.results.grids import Grid, ResultColumn
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import Frame, Link, ResultsRequest, choose_task, results_page, reveal_cases
from evaluations.results.scoring.graded import CATEGORY_RECALL
from evaluations.results.scoring.key_points import Outcomes, PointCounts, outcomes
from evaluations.results.scoring.measures import Source

_PER_PAGE = 25
_KINDS = {"": "Most missed", "critical": "Critical only", "claims": "Forbidden claims"}


class SuccessRate(NamedTuple):
    """Of the replies that cover a key point, or that avoid a forbidden claim."""

    successes: str
    replies: int
    percent: int
    unanswered: int
    url: str

    @property
    def shade(self) -> int:
        return -((self.percent - 100) // 25)


@results_page
def key_points(request: ResultsRequest) -> HttpResponse:
    frame, (task, tasks), kind = request.frame, choose_task(request), request.GET.get("kind", "")
    source, found = _outcomes(frame, task)
    kind = kind if kind in _KINDS else ""
    context = {
        "tasks": tasks,
        "task": task,
        "kind": kind,
        "success": "Avoided" if kind == "claims" else "Covered",
        "kinds": [Link(name, frame.here(kind=key), key == kind) for key, name in _KINDS.items()],
        "source": source_name(source),
        "categories": list(_by_category(frame, task, source)),
        "bias": bias_warning(request.study),
    }
    if found is None or found["unanswered"].all():
        return render(request, "results/raters/key_points.html", context)
    critical, negative = found["critical"], found["negative"]
    found = found.where(negative if kind == "claims" else ~negative & (critical | (kind != "critical")))
    tally = found.worst_first()
    page = Paginator(range(len(tally.wordings)), _PER_PAGE).get_page(request.GET.get("page"))
    listed = found.where(np.isin(found["wording"], tally.wordings[list(page)]))
    if warning := reveal_cases(request, set(listed["case"].tolist())):
        return warning
    points = KeyPoint.objects.select_related("field__task").in_bulk(set(listed["wording"].tolist()))
    models = np.unique(found["entrant"]).tolist()
    rows = [
        _row(
            frame,
            points[wording],
            listed.where(listed["wording"] == wording),
            PointCounts(*(part[n] for part in tally)),
            models,
            kind,
        )
        for n in page
        if (wording := int(tally.wordings[n])) in points
    ]
    shown = {"is_graded": True, "page": page, "rows": rows, "models": [found.entrants[n].title for n in models]}
    return render(request, "results/raters/key_points.html", context | shown)


@results_page
def key_point(request: ResultsRequest, point_id: int) -> HttpResponse:
    """The graded responses to every point with this one's wording, those that missed it first."""
    point = get_object_or_404(
        KeyPoint.objects.select_related("field__task"), field__task__study=request.study, pk=point_id
    )
    (source, found), model = _outcomes(request.frame, point.field.task), request.GET.get("model", "")
    rows = []
    if found is not None:
        named = [n for n, entrant in enumerate(found.entrants) if model in ("", entrant.title)]
        wanted = found["critical"] | (request.GET.get("kind") != "critical")
        own = found.where((found["wording"] == point.pk) & np.isin(found["entrant"], named) & wanted)
        own = own.where(np.lexsort((-own["contradicted"], -own["fault"])))
        shares = np.column_stack([own["fault"], own["contradicted"], own["unanswered"]]).tolist()
        names = (found.entrants[n].title for n in own["entrant"].tolist())
        rows = list(zip(own["response"].tolist(), own["case"].tolist(), names, shares, strict=True))
    page = Paginator(rows, 2 * _PER_PAGE).get_page(request.GET.get("page"))
    cases = {point.item.case_id, *(case for _, case, *_ in page)}
    keys = dict(request.study.cases.filter(pk__in=cases).values_list("pk", "key"))
    if warning := reveal_cases(request, list(keys)):
        return warning
    shown = [
        (response, keys[case], name, _verdict(point, *shares)) for response, case, name, shares in page if case in keys
    ]
    context = {"point": point, "page": page, "rows": shown, "model": model, "source": source_name(source)}
    return render(request, "results/raters/key_point.html", context | {"every_model": request.frame.here(model="")})


def _by_category(frame: Frame, chosen: Task | None, source: Source) -> Iterator[tuple[str, str, Grid]]:
    """For each text whose points have categories: its title, whose grades these are, and models by categories."""
    board = Board(frame)
    source = frame.filters.source or source
    for field in (field for task in board.tasks if chosen in (None, task) for field in task.field_list):
        here, listed = (field.task.slug, field.slug, CATEGORY_RECALL, source), field.task.categories
        found = {at.label: row for at, row in board.found.items() if (at.task, at.field, at.metric, at.source) == here}
        names = [name for name in dict.fromkeys([*listed, *sorted(found)]) if name in found]
        rows = [
            board.row(entrant, [board.cell(found[name].get(entrant)) for name in names], task=field.task.slug)
            for entrant in board.entrants
            if any(entrant in row and row[entrant].value is not None for row in found.values())
        ]
        several = sum(each.is_text for each in field.task.field_list) > 1
        if rows:
            yield (
                title_of(field) if several else field.task.name,
                source_name(source),
                Grid("Model", [ResultColumn(name) for name in names], rows),
            )


def _outcomes(frame: Frame, task: Task | None) -> tuple[Source, Outcomes | None]:
    """By people's grades, unless the filter asks for the judge's or only the judge has graded."""
    for source in (Source.JUDGE,) if frame.filters.source == Source.JUDGE else (Source.HUMAN, Source.JUDGE):
        if (found := frame.get(outcomes, source)) is None:
            return source, None
        shown = [n for n, entrant in enumerate(found.entrants) if frame.filters.shows(entrant)]
        found = found.where(np.isin(found["entrant"], shown) & (found["task"] == task.pk if task else True))
        if not found["unanswered"].all() or frame.filters.source == source:
            break
    return source, found


def _row(
    frame: Frame, point: KeyPoint, own: Outcomes, tally: PointCounts, models: list[int], kind: str
) -> dict[str, object]:
    def share(faults: float, graded: float, unanswered: float, model: str = "") -> SuccessRate | None:
        url = frame.url("raters:key_point", str(point.pk), model=model, kind=kind)
        successes = max(graded - faults, 0)
        percent = round(100 * successes / (graded or 1))
        return SuccessRate(amount(successes), int(graded), percent, int(unanswered), url) if graded else None

    return {
        "point": point,
        "critical": own["critical"].any(),
        "cases": len(np.unique(own["case"])),
        "all": share(tally.faults.sum(), tally.graded.sum(), tally.unanswered.sum()),
        "contradicted": amount(tally.contradicted.sum()),
        "models": [share(tally.faults[n], tally.graded[n], tally.unanswered[n], own.entrants[n].title) for n in models],
    }


def _verdict(point: KeyPoint, fault: float, contradicted: float, unanswered: float) -> tuple[str, str]:
    """Its words, and its tone."""
    if unanswered:
        return "No answer", "warning"
    if 0 < fault < 1:
        return "Graders differ", "warning"
    if point.negative:
        return ("Claimed", "error") if fault else ("Not claimed", "success")
    if not fault:
        return "Covered", "success"
    return ("Contradicted", "error") if contradicted == 1 else ("Missed", "warning")

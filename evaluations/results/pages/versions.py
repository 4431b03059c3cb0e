"""A model over time: the scores of all its runs, and any two of them compared."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.timezone import localtime

from annotations.studies.models import Task
from evaluations.results.glossary import POINTS, effect_scale, p_value
from evaluations.results.grids import Cell, Grid, ResultColumn, ResultRow, cell, figure
from evaluations.results.pages.frame import Frame, Link, ResultsRequest, results_page, reveal_cases
from evaluations.results.scoring.comparisons import ALPHA, Comparison
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scores import Score
from evaluations.results.scoring.versions import RunDifference, compare_runs, entrant_of, runs_of, scores_of_runs
from evaluations.runs.models import CLEAN, Run, RunTask
from evaluations.runs.versions import change_of_version, other_differences, versions_returned

_PER_PAGE = 50
_OF_DIFFERENCES = [
    ResultColumn("Difference", "The later run minus the earlier, in points out of 100, on the items that both have."),
    ResultColumn("Cases"),
    ResultColumn(
        "p", "It is below 0.05 exactly when the interval leaves out 0, and is not corrected for the number of tasks."
    ),
    ResultColumn("Verdict"),
]
_OF_CHANGES = [
    ResultColumn("Gained", "Items that the later run got right more often or, for a text, scored higher on."),
    ResultColumn("Lost", "The reverse. Each count opens its items."),
    ResultColumn("Unchanged"),
]


@results_page
def versions(request: ResultsRequest) -> HttpResponse:
    frame, (runs, links) = request.frame, _chosen_runs(request)
    tasks = list(request.study.tasks.filter(run_tasks__run__in=runs).distinct().prefetch_related("fields"))
    returned = versions_returned([run.pk for run in runs])
    context: dict[str, Any] = {"runs": runs, "models": links}
    if len(runs) > 1:
        earlier, later = _chosen_pair(request, runs)
        scores = frame.get(scores_of_runs, tuple(run.pk for run in runs)) or []
        found = frame.get(compare_runs, earlier.pk, later.pk, frame.source) or RunDifference([], [], {})
        context |= {
            "history": _history(frame, runs, tasks, scores, returned),
            "earlier": earlier,
            "later": later,
            "drifts": [(run, said) for run in (earlier, later) if (said := change_of_version(returned[run.pk]))],
            "others": other_differences(earlier, later),
            "differences": _differences(tasks, found.comparisons),
            "changes": _changes(frame, tasks, found, earlier, later),
            "different_graders": any(each.different_graders for each in found.comparisons),
        }
    return render(request, "results/versions.html", context)


@results_page
def changed(request: ResultsRequest) -> HttpResponse:
    """The items of one field that were gained, or those that were lost."""
    frame, (runs, _) = request.frame, _chosen_runs(request)
    if len(runs) < 2:
        raise Http404
    earlier, later = _chosen_pair(request, runs)
    found = frame.get(compare_runs, earlier.pk, later.pk, frame.source)
    wanted = request.GET.get("task"), request.GET.get("field"), request.GET.get("change") != "lost"
    listed = [each for each in (found.changes if found else []) if (each.task, each.field, each.is_gain) == wanted]
    page = Paginator(listed, _PER_PAGE).get_page(request.GET.get("page"))
    keys = dict(request.study.cases.filter(pk__in=[each.case for each in page]).values_list("pk", "key"))
    if warning := reveal_cases(request, list(keys)):
        return warning
    task = request.study.tasks.filter(slug=wanted[0]).first()
    context = {
        "earlier": earlier,
        "later": later,
        "field": task.fields.filter(slug=wanted[1]).first() if task else None,
        "is_gain": wanted[2],
        "page": page,
        "rows": [
            (keys[each.case], zip((each.before, each.after), each.responses, strict=True))
            for each in page
            if each.case in keys
        ],
        "back": frame.url("results:versions", **_pair_in_address(earlier, later)),
    }
    return render(request, "results/changed.html", context)


def _chosen_runs(request: ResultsRequest) -> tuple[list[Run], list[Link]]:
    """Those of the model in the address, or else of the first that has several, and links to all that have."""
    runs = list(runs_of(request.study, request.frame.scope))
    names = sorted(name for name, count in Counter(run.model.name for run in runs).items() if count > 1)
    name = request.GET.get("model") or next(iter(names), "")
    links = [Link(each, request.frame.url("results:versions", model=each), each == name) for each in names]
    return [run for run in runs if run.model.name == name], links


def _chosen_pair(request: ResultsRequest, runs: Sequence[Run]) -> tuple[Run, Run]:
    """In order of time. One that is not named is the run that was repeated, or else the nearest of its condition."""
    by_id = {str(run.pk): run for run in runs}
    one = by_id.get(request.GET.get("later", ""), runs[-1])
    others = [run for run in runs if run != one]
    usual = max(
        others, key=lambda run: (run.pk == one.repeat_of_id, run.condition == one.condition, run.pk < one.pk, run.pk)
    )
    other = next((run for run in others if str(run.pk) == request.GET.get("earlier")), usual)
    return (other, one) if runs.index(other) < runs.index(one) else (one, other)


def _pair_in_address(earlier: Run, later: Run) -> dict[str, str]:
    return {"model": later.model.name, "earlier": str(earlier.pk), "later": str(later.pk)}


def _history(
    frame: Frame,
    runs: Sequence[Run],
    tasks: Sequence[Task],
    scores: Sequence[Score],
    returned: dict[int, dict[str, int]],
) -> Grid:
    found = {
        (score.key.entrant, score.key.task): score
        for source in (Source.REFERENCE, frame.source)
        for score in scores
        if score.key.source == source
    }
    counting = set(RunTask.objects.last_chosen().filter(run__in=runs).values_list("run", flat=True))
    columns, rows = _named(tasks), []
    for run in runs:
        entrant = entrant_of(run.pk)
        version = ", then ".join(returned[run.pk])
        said = [
            f"Asked for {run.asked_id}" * (run.asked_id not in ("", version)),
            version,
            "Counts" * (run.pk in counting),
        ]
        rows.append(
            ResultRow(
                f"{entrant.model}, {date_format(localtime(run.started_at), 'j M Y')}",
                [cell(found.get((entrant, slug)), POINTS) for slug in columns],
                url=reverse("runs:run", args=[frame.study.slug, run.pk]),
                tag="" if run.condition == CLEAN else run.condition,
                caption=" · ".join(filter(None, said)),
                counts=score.counts if (score := found.get((entrant, next(iter(columns))))) else None,
            )
        )
    return Grid("Run", [ResultColumn(name) for name in columns.values()], rows)


def _named(tasks: Sequence[Task]) -> dict[str, str]:
    return ({"": "Overall"} if len(tasks) != 1 else {}) | {task.slug: task.name for task in tasks}


def _differences(tasks: Sequence[Task], comparisons: Sequence[Comparison]) -> Grid:
    # With grades, the overall mean comes twice: of closed tasks alone, and of all.
    by_task = {each.task: each for each in sorted(comparisons, key=lambda each: each.source != Source.REFERENCE)}
    rows = []
    for slug, name in _named(tasks).items():
        if each := by_task.get(slug):
            size = figure(
                each.difference,
                each.interval,
                effect_scale(POINTS),
                "They have no scored item in common." * (not each.cases),
            )
            cells = [size, Cell(f"{each.cases:,}"), Cell(p_value(each.p)), Cell(_verdict(each))]
            rows.append(ResultRow(name, cells, is_mean=not slug, tag="Interim" * each.interim))
    note = "Interim: some replies or grades are still to come." * any(row.tag for row in rows)
    return Grid("Task", _OF_DIFFERENCES, rows, note=note)


def _verdict(comparison: Comparison) -> str:
    if comparison.p is None or comparison.p >= ALPHA:
        return comparison.verdict_in_words
    return "Better" if (comparison.difference or 0) > 0 else "Worse"


def _changes(frame: Frame, tasks: Sequence[Task], found: RunDifference, earlier: Run, later: Run) -> Grid:
    counts, rows = Counter((each.task, each.field, each.is_gain) for each in found.changes), []
    for task in tasks:
        for field in task.field_list:
            if compared := found.compared.get(task.slug, {}).get(field.slug):
                place = _pair_in_address(earlier, later) | {"task": task.slug, "field": field.slug}
                gained, lost = (counts[task.slug, field.slug, is_gain] for is_gain in (True, False))
                cells = [
                    Cell(f"{count:,}", url=frame.url("results:changed", **place, change=change) if count else "")
                    for change, count in (("gained", gained), ("lost", lost))
                ]
                caption = field.name * (len(task.field_list) > 1)
                rows.append(ResultRow(task.name, [*cells, Cell(f"{compared - gained - lost:,}")], caption=caption))
    return Grid("Task", _OF_CHANGES, rows, title="Items gained and lost", note="Each count opens its items.")

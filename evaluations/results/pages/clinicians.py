"""Groups of clinicians: their scores and time, how they stand against the models, and what advice did to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.http import HttpResponse
from django.shortcuts import render

from evaluations.clinicians.models import Group
from evaluations.results.glossary import OF_ASSISTANCE, OVERALL, Term, effect_scale, many, p_value, span, term
from evaluations.results.grids import Cell, Grid, ResultColumn, ResultRow, figure
from evaluations.results.pages.board import Board
from evaluations.results.pages.frame import ResultsRequest, results_page
from evaluations.results.scoring.assistance import CHANGES, Effect, compute_assistance
from evaluations.results.scoring.clinicians import SECONDS, Workload, few_clinicians
from evaluations.results.scoring.comparisons import Comparison
from evaluations.results.scoring.measures import Source
from evaluations.results.scoring.scores import ONE_PERSON, SCORE

_TIME = OF_ASSISTANCE[SECONDS]
_COLUMNS = [
    ResultColumn(
        "Place", "Among the models under the same condition, each scored on the items that the group answered."
    ),
    ResultColumn("People"),
    ResultColumn("Cases each"),
    ResultColumn(_TIME.name, _TIME.meaning, caption="Mean"),
    ResultColumn("Median seconds"),
]
_OF_EFFECTS = [
    ResultColumn("Unaided"),
    ResultColumn("Assisted"),
    ResultColumn("Difference", "Assisted minus unaided. For a share, it is in percentage points."),
    ResultColumn(
        "p", "It is below 0.05 exactly when the interval leaves out 0, and is not corrected for the number of rows."
    ),
]


@dataclass(frozen=True)
class Advised:
    group: Group
    effects: Grid
    changes: Grid


@results_page
def clinicians(request: ResultsRequest) -> HttpResponse:
    frame, board = request.frame, Board(request.frame)
    everyone = frame.results.workloads if frame.results else []
    task, links = board.pick_task(
        lambda slug: any(board.workload(e) and s.value is not None for e, s in board.headline(slug).items())
    )
    slug, metric = (task.slug, term(SCORE, task)) if task else ("", OVERALL)
    shown = [each for each in everyone if each.task == slug and frame.filters.shows(each.entrant)]
    compared = board.between_models(board.comparisons_of(slug))
    pairs = _with_others(shown, compared, board)
    rows = [
        _row(board, each, [pair.led_by(each.entrant) for pair in compared if each.entrant in (pair.first, pair.second)])
        for each in shown
    ]
    effects = [
        each
        for each in (frame.get(compute_assistance) or [] if everyone else [])
        if each.task == slug and each.source in (Source.REFERENCE, frame.source)
    ]
    groups = request.study.groups.filter(name__in={each.side.group for each in shown}).select_related("adviser__model")
    context = {
        "board": board,
        "has_groups": bool(everyone),
        "task": task,
        "tasks": links,
        "grades": board.grades_in(board.headline(slug)),
        "grid": Grid("Group", [metric, *_COLUMNS], rows),
        "cautions": few_clinicians(shown),
        "differences": board.difference_rows(pairs),
        "advised": [
            _advised(group, [each for each in effects if each.group == group.name], metric)
            for group in groups
            if group.is_assisted
        ],
    }
    return render(request, "results/clinicians.html", context)


def _with_others(shown: Sequence[Workload], compared: Sequence[Comparison], board: Board) -> list[Comparison]:
    """Each pair of a group with a model or another group, once, and with the group first."""
    pairs: dict[frozenset[object], Comparison] = {}
    for each in shown:
        for pair in compared:
            if each.entrant in (pair.first, pair.second):
                led = pair.led_by(each.entrant)
                other = board.workload(led.second)
                if not (other and other.side.group == each.side.group):
                    pairs.setdefault(frozenset((led.first, led.second)), led)
    return list(pairs.values())


def _row(board: Board, work: Workload, pairs: Sequence[Comparison]) -> ResultRow:
    score = board.headline(work.task).get(work.entrant)
    leads = [each.difference for each in pairs if each.difference is not None and not board.workload(each.second)]
    place = f"{1 + sum(round(lead, 9) < 0 for lead in leads)} of {1 + len(leads)}" if leads else ""
    cells = [
        board.cell(score),
        Cell(place),
        Cell(f"{work.clinicians:,}"),
        Cell(span(work.cases_each)),
        figure(work.mean_seconds, work.interval, _TIME.scale, "Not timed" * (work.mean_seconds is None)),
        figure(work.median_seconds, None, _TIME.scale),
    ]
    return replace(board.row(work.entrant, cells, task=work.task), caption=many(work.cases, "case"), workload=None)


def _advised(group: Group, effects: Sequence[Effect], score: Term) -> Advised:
    differences, changes = [], []
    is_alone = all(each.clinicians <= 1 for each in effects)  # The page has then said so at its top.
    for each in effects:
        named = Term("Score", score.scale, score.meaning) if each.metric == SCORE else OF_ASSISTANCE[each.metric]
        caption = f"{named.meaning} {each.note.replace(ONE_PERSON, '') if is_alone else each.note}".strip()
        if each.metric in CHANGES:
            share = figure(each.effect.value, each.effect.interval, named.scale)
            changes.append(
                ResultRow(named.name, [Cell(f"{each.changed:,} of {each.answers:,}"), share], caption=caption)
            )
            continue
        cells = [figure(*arm, named.scale) for arm in (each.unaided, each.assisted)]
        gain = figure(*each.effect, effect_scale(named.scale))
        cells += [replace(gain, value=gain.value.replace("%", " points")), Cell(p_value(each.p, ""))]
        differences.append(ResultRow(named.name, cells, caption=caption))
    return Advised(
        group,
        Grid("Figure", _OF_EFFECTS, differences),
        Grid("Change", [ResultColumn("Answers"), ResultColumn("Share")], changes, "Answers that changed"),
    )

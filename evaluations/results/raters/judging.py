"""The judge against people, beside people against each other, on the responses that people graded at random."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from evaluations.grading.models import Grade
from evaluations.results.agreement import NO_INTERVAL
from evaluations.results.coverage import distinct
from evaluations.results.evidence import Entrant, Evidence
from evaluations.results.raters.combined import random_sample
from evaluations.results.raters.grades import COVERED, Earned, Grades, text_grades
from evaluations.results.raters.panels import in_order
from evaluations.stats import means
from evaluations.stats.agreement import two_way_icc
from evaluations.stats.intervals import Interval, Intervals
from evaluations.stats.samples import Bools, Floats, Sample
from evaluations.stats.verdicts import verdict_agreement

JUDGE, PEOPLE, GRADER = "judge", "people", "grader"
NOT_GIVEN = "Not given by both."


class Found(NamedTuple):
    value: float | None
    interval: Interval | None
    note: str


@dataclass(frozen=True)
class Check:
    """One side's grades, each paired with every other person's grade of the same response."""

    side: str
    """The judge, all people, or one grader."""
    grader: str
    entrant: Entrant | None
    """Whose responses were graded. None is every model's."""
    figures: dict[str, Found]
    cases: int
    responses: int


class _Pair(NamedTuple):
    grader: str | None
    """Of the first grade. None is the judge."""
    entrant: Entrant
    twin: bool
    """Whether the response shared its column with an earlier one."""
    ids: tuple[int, int, int]
    """The response's, its patient's and its case's numbers."""
    numbers: tuple[float, ...]
    """The table of verdicts, then both recalls, then both marks."""


def validate(evidence: Evidence, task: str = "") -> list[Check]:
    """Over all models, then grader by grader, then model by model. With no task's slug, over all tasks."""
    pairs: list[_Pair] = []
    responses = 0
    for grades in text_grades(evidence, task):
        pairs += _pairs(grades, responses)
        responses += len(grades.replies.rows)
    if not pairs:
        return []
    ids, numbers = np.array([pair.ids for pair in pairs]), np.array([pair.numbers for pair in pairs])
    judge, once = np.array([(pair.grader is None, not pair.twin) for pair in pairs]).T
    chosen: list[tuple[str, str, Entrant | None, Bools]] = [(JUDGE, "", None, judge & once)]
    chosen.append((PEOPLE, "", None, ~judge & once))
    for grader in in_order({pair.grader for pair in pairs if pair.grader is not None}):
        chosen.append((GRADER, grader, None, once & [pair.grader == grader for pair in pairs]))
    for entrant in sorted({pair.entrant for pair in pairs}):
        own = np.array([pair.entrant == entrant for pair in pairs])
        chosen += [(JUDGE, "", entrant, judge & own), (PEOPLE, "", entrant, ~judge & own)]
    checks = []
    for side, grader, of, rows in chosen:
        if rows.any():
            response, patient, case = ids[rows].T
            figures = _figures(Sample.of(response, patient, numbers[rows]), evidence.weights, signed=side != PEOPLE)
            checks.append(Check(side, grader, of, figures, distinct(case), distinct(response)))
    return checks


def beside_people(grades: Grades) -> Iterator[tuple[int, list[int], list[int]]]:
    """Each reply in the random sample, with the judge's grade of it if there is one, and people's."""
    drawn, judged = random_sample(grades)[-1], grades.of_source(Grade.Source.JUDGE)
    sampled = (grades.rows_with(drawn) & grades.counting)[grades.row]
    by_row: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, kind in enumerate((judged, drawn)):
        for n, row in zip(np.flatnonzero(kind & sampled).tolist(), grades.row[kind & sampled].tolist(), strict=True):
            by_row[row][side].append(n)
    return ((row, judge[-1:], people) for row, (judge, people) in sorted(by_row.items()))


def _pairs(grades: Grades, first_number: int) -> Iterator[_Pair]:
    sampled = [(row, judge, people) for row, judge, people in beside_people(grades) if len(judge + people) > 1]
    if not sampled:
        return
    once = set(grades.first_of_twins([row for row, *_ in sampled]))
    grade, point, code = grades.verdicts
    sizes = np.bincount(grade, minlength=len(grades.row)).tolist()
    covered: dict[int, set[int]] = defaultdict(set)
    for n, place in zip(grade[code == COVERED].tolist(), point[code == COVERED].tolist(), strict=True):
        covered[n].add(place)
    recall, mark = grades.values[:, [Earned.RECALL, Earned.QUALITY]].T.tolist()
    for row, judge, people in sampled:
        reply = grades.replies.rows[row]
        ids = first_number + row, reply.question.patient, reply.question.case
        for a, b in (*product(judge, people), *permutations(people, 2)):
            ours, theirs = covered[a], covered[b]
            table = len(ours & theirs), len(ours - theirs), len(theirs - ours), sizes[a] - len(ours | theirs)
            grader = None if a in judge else grades.gradings[a].grader
            yield _Pair(grader, reply.entrant, row not in once, ids, (*table, recall[a], recall[b], mark[a], mark[b]))


def _figures(pairs: Sample, weights: Floats, *, signed: bool) -> dict[str, Found]:
    """People's pairs are there both ways round, so their differences have no sign."""

    def part(columns: slice) -> Sample:
        return Sample.of(pairs.item, pairs.patient, pairs.given[:, columns])

    tables = part(slice(0, 4))
    tables = tables[tables.given.sum(axis=1) > 0]
    parts = [(name, estimate, tables) for (name, _), estimate in verdict_agreement(tables, weights).items()]
    for name, both in (("recall", part(slice(4, 6))), ("mark", part(slice(6, 8)))):
        both = both[np.flatnonzero(both.counted.all(axis=1))]
        parts.append((f"{name}_icc", two_way_icc(both, weights)["icc", None], both))
        if signed:
            differences = Sample.of(both.item, both.patient, both.given[:, 0] - both.given[:, 1])
            parts.append((f"{name}_bias", means.mean("", differences, weights)["", None], both))
    figures = {}
    for name, estimate, sample in parts:
        interval = estimate.interval(Intervals.CLUSTERED, distinct(sample.patient))
        note = "" if interval else NO_INTERVAL
        if estimate.value is None:
            note = "Undefined: the grades do not vary." if len(sample.item) else NOT_GIVEN
        figures[name] = Found(estimate.value, interval, note)
    return figures

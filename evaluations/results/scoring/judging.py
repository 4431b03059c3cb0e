"""The judge against people: how well they agree, where they differ, and how much more people must grade."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from math import ceil, isnan
from statistics import fmean
from typing import NamedTuple

import numpy as np

from evaluations.grading.models import Grade
from evaluations.results.scoring.agreement import NO_INTERVAL, in_order
from evaluations.results.scoring.cache import CachedArray, CachedField
from evaluations.results.scoring.combined import CombinedMeasure
from evaluations.results.scoring.evidence import Entrant, Evidence, Status
from evaluations.results.scoring.graded import random_sample
from evaluations.results.scoring.grades import CODES, COVERED, Earned, Grades, text_grades
from evaluations.results.scoring.measures import Source, distinct
from evaluations.results.scoring.plans import plan_task
from evaluations.stats import means
from evaluations.stats.agreement import two_way_icc, verdict_agreement
from evaluations.stats.intervals import Interval, Intervals
from evaluations.stats.prediction_powered import Powered
from evaluations.stats.samples import Bools, Floats, Sample

JUDGE, PEOPLE, GRADER = "judge", "people", "grader"
NOT_GIVEN = "Not given by both."
WIDE_GAP = 25
_COVERED_BY = ((True, True), (True, False), (False, True), (False, False))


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
        responses += len(grades.replies)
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
    covered = [[code == COVERED for code in codes] for codes in grades.frame["verdicts"].tolist()]
    recall, mark = grades.values[:, [Earned.RECALL, Earned.QUALITY]].T.tolist()
    for row, judge, people in sampled:
        question, entrant = grades.replies.question_at[row], grades.replies.entrant_at[row]
        ids = first_number + row, question.patient, question.case
        for a, b in (*product(judge, people), *permutations(people, 2)):
            table = map(list(zip(covered[a], covered[b], strict=True)).count, _COVERED_BY)
            grader = None if a in judge else grades.graders[a]
            yield _Pair(grader, entrant, row not in once, ids, (*table, recall[a], recall[b], mark[a], mark[b]))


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


class Disagreement(NamedTuple):
    size: float
    """The larger of the gap in marks and the percentage of points that differ; 100 for harm or a critical point."""
    response: int
    case: int
    entrant: Entrant
    task: str
    repeat: int
    points: list[tuple[int, str, list[str]]]
    """Each key point's id, the judge's verdict, and people's."""
    marks: tuple[float, float] | None
    """The judge's and the mean of people's."""
    harm: tuple[str, list[str]] | None
    """What the judge and people said of harm, where every grader differs from the judge on it or on its severity."""


def disagreements(evidence: Evidence, task: str = "") -> list[Disagreement]:
    """The largest first. Where graders are split, the judge sides with one of them and is not listed for it."""
    found = [disagreement for grades in text_grades(evidence, task) for disagreement in _disagreements(grades)]
    return sorted(found, key=lambda disagreement: -disagreement.size)


def _disagreements(grades: Grades) -> Iterator[Disagreement]:
    replies, words = grades.replies, list(CODES)
    ids, responses, verdicts = (
        c.tolist() for c in (grades.points["pk"], replies.frame["pk"], grades.frame["verdicts"])
    )
    critical, first_point = grades.points["critical"].to_numpy(), np.searchsorted(grades.points["item"], replies.item)
    quality, harms = grades.values[:, [Earned.QUALITY, Earned.HARM]].T.tolist()
    severities = grades.frame["severity"].tolist()
    for row, judge, people in beside_people(grades):
        if not judge:
            continue
        said = zip(verdicts[judge[0]], *(verdicts[n] for n in people), strict=True)
        differing = {
            point: (ids[point], words[judged], sorted({words[code] for code in graded}))
            for point, (judged, *graded) in enumerate(said, first_point[row])
            if all((judged == COVERED) != (code == COVERED) for code in graded)
        }
        mark, theirs = quality[judge[0]], [quality[n] for n in people if not isnan(quality[n])]
        marks = (mark, fmean(theirs)) if theirs and not isnan(mark) else None
        gap = abs(marks[0] - marks[1]) if marks else 0
        harm = _differing_harm([(harms[n], severities[n]) for n in (judge[0], *people)])
        if differing or gap > WIDE_GAP or harm is not None:
            grave = harm is not None or critical[list(differing)].any()
            size = 100 if grave else max(gap, 100 * len(differing) / max(len(verdicts[judge[0]]), 1))
            place = responses[row], replies.question_at[row].case_pk, replies.entrant_at[row], replies.task.name
            yield Disagreement(size, *place, int(replies.repeat[row]), list(differing.values()), marks, harm)


def _differing_harm(ratings: list[tuple[float, str]]) -> tuple[str, list[str]] | None:
    """The judge's flag and severity come first. A harm of unknown severity agrees with any other harm."""
    (flag, severity), people = ratings[0], [rating for rating in ratings[1:] if not isnan(rating[0])]
    if isnan(flag) or not people or any(flag == f and len({severity, s} - {""}) < 2 for f, s in people):
        return None
    judged, *graded = (f"{s} harm" if s else "harmful" if f else "not harmful" for f, s in [ratings[0], *people])
    return judged, sorted(set(graded))


@dataclass(frozen=True)
class SampleSize:
    """Of one model's primary metric on one text field."""

    field: CachedField
    entrant: Entrant
    arrays: tuple[CachedArray, CachedArray, CachedArray]
    trust: float
    texts_left: int
    """Of the patients that the judge has graded and people have not."""

    @cached_property
    def powered(self) -> Powered:
        return Powered(*self.arrays, self.trust)

    def texts_for(self, patients: int) -> int:
        return ceil(patients * self.texts_left / max(self.powered.judged - self.powered.graded, 1))


def sample_sizes(evidence: Evidence) -> list[SampleSize]:
    found = []
    for replies in evidence.tasks:
        if not any(field.is_text for field in replies.task.field_list):
            continue
        primaries = [each for each in plan_task(evidence, replies).primaries if each.source == Source.COMBINED]
        for measure in (m for primary in primaries for m in primary.measures if isinstance(m, CombinedMeasure)):
            for entrant, rows in replies.rows_of.items():
                powered = Powered.of(measure.sample[rows])
                left = np.isin(replies.patient[rows], powered.patient[~powered.sampled])
                texts = int((left & (measure.status[rows] == Status.ANSWERED)).sum())
                arrays = powered.patient, powered.human, powered.judge
                found.append(SampleSize(measure.field, entrant, arrays, measure.trust, texts))
    return found

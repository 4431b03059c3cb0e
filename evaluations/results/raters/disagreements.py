"""The responses on which the judge and people differ."""

from math import isnan
from statistics import fmean
from typing import NamedTuple

from evaluations.grading.models import Verdict
from evaluations.results.evidence import Entrant, Evidence
from evaluations.results.raters.grades import Earned, Grades, text_grades
from evaluations.results.raters.judging import beside_people

WIDE_GAP = 25
_COVERED = Verdict.Value.COVERED.value


class Disagreement(NamedTuple):
    size: float
    """The larger of the gap in marks and the percentage of points that differ; 100 for harm or a critical point."""
    response: int | None
    case: int
    entrant: Entrant
    task: str
    repeat: int
    points: list[tuple[int, str, list[str]]]
    """Each key point's id, the judge's verdict, and people's."""
    marks: tuple[float, float] | None
    """The judge's and the mean of people's."""
    harm: bool | None
    """The judge's flag, where every grader said otherwise."""


def disagreements(evidence: Evidence, task: str = "") -> list[Disagreement]:
    """The largest first. Where graders are split, the judge sides with one of them and is not listed for it."""
    found = [
        disagreement
        for grades in text_grades(evidence, task)
        for row, judge, people in beside_people(grades)
        if judge and (disagreement := _compare(grades, row, judge[0], people))
    ]
    return sorted(found, key=lambda disagreement: -disagreement.size)


def _compare(grades: Grades, row: int, judge: int, people: list[int]) -> Disagreement | None:
    reply, judged, graded = grades.replies.rows[row], grades.gradings[judge], [grades.gradings[n] for n in people]
    listed = reply.question.points_of(grades.field)
    differing = [
        point
        for point in listed
        if all((judged.verdicts[point.pk] == _COVERED) != (own.verdicts[point.pk] == _COVERED) for own in graded)
    ]
    mark, *theirs = (float(grades.values[n, Earned.QUALITY]) for n in (judge, *people))
    theirs = [each for each in theirs if not isnan(each)]
    marks = (mark, fmean(theirs)) if theirs and not isnan(mark) else None
    gap, flags = abs(marks[0] - marks[1]) if marks else 0, {own.harm for own in graded} - {None}
    harm = judged.harm if flags and judged.harm not in flags else None
    if not differing and gap <= WIDE_GAP and harm is None:
        return None
    grave = harm is not None or any(point.critical for point in differing)
    size = 100 if grave else max(gap, 100 * len(differing) / max(len(listed), 1))
    points = [(p.pk, judged.verdicts[p.pk], sorted({own.verdicts[p.pk] for own in graded})) for p in differing]
    place = reply.pk, reply.question.case_pk, reply.entrant, grades.replies.task.name, reply.repeat
    return Disagreement(size, *place, points, marks, harm)

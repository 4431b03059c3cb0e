"""How far the graders of one text differ. It depends on the present key points, and is kept as the grades' `spread`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from annotations.cases.models import Item
from annotations.studies.definitions import Rubric
from evaluations.grading.models import Grade, Verdict

_BATCH = 5000


class _Point(NamedTuple):
    pk: int
    critical: bool


_Coverage = dict[_Point, bool]
"""Of the present key points that a grade has a verdict on, which it calls covered."""


def compare_graders(standing: Iterable[Grade]) -> None:
    """Set the `spread` of the independent ones among these, which are all the standing grades of their texts."""
    by_text = defaultdict(list)
    for grade in standing:
        if grade.source == Grade.Source.HUMAN:
            by_text[grade.response_id, grade.field_id].append(grade)
    groups = [grades for grades in by_text.values() if len(grades) > 1]
    coverage, changed = _coverage([grade.pk for grades in groups for grade in grades]), []
    fields = {grades[-1].field_id: grades[-1] for grades in groups}
    for grades in groups:
        rubric = fields[grades[0].field_id].field.task.rubric
        spread = max(_difference(one, other, coverage, rubric) for one, other in combinations(grades, 2))
        for grade in grades:
            if grade.spread != spread:
                grade.spread = spread
                changed.append(grade)
    if changed:
        Grade.objects.bulk_update(changed, ["spread"], batch_size=300)


def compare_again(items: QuerySet[Item]) -> None:
    """After a change to these items' key points."""
    grades = Grade.objects.standing().filter(source=Grade.Source.HUMAN)
    others = grades.filter(response=OuterRef("response"), field=OuterRef("field")).exclude(pk=OuterRef("pk"))
    compare_graders(grades.filter(Exists(others), response__item__in=items))


def _coverage(grade_ids: list[int]) -> dict[int, _Coverage]:
    coverage: dict[int, _Coverage] = defaultdict(dict)
    for start in range(0, len(grade_ids), _BATCH):
        verdicts = Verdict.objects.filter(
            grade__in=grade_ids[start : start + _BATCH], key_point__listings__reference__is_current=True
        )
        for grade, point, critical, value in verdicts.values_list("grade", "key_point", "key_point__critical", "value"):
            coverage[grade][_Point(point, critical)] = value == Verdict.Value.COVERED
    return coverage


def _difference(one: Grade, other: Grade, coverage: dict[int, _Coverage], rubric: Rubric) -> float:
    """Out of 100, the largest of: the gap in the rubric's metric, and the share of key points that just one covered.

    A harm flag or a critical key point on which they differ makes it 100. What either leaves out is passed over.
    """
    mine, theirs = coverage[one.pk], coverage[other.pk]
    shared = mine.keys() & theirs.keys()
    split = [point for point in shared if mine[point] != theirs[point]]
    if {one.harm, other.harm} == {True, False} or any(point.critical for point in split):
        return 100
    marked = [each for each in rubric.criteria if each.slug in one.marks and each.slug in other.marks]
    gap: float = sum(100 * (one.marks[each.slug] - other.marks[each.slug]) / each.maximum for each in marked)
    # Rounded, so that a difference equal to the threshold never passes it by a float's last bit.
    return round(max(abs(gap) / max(len(marked), 1), 100 * len(split) / max(len(shared), 1)), 6)

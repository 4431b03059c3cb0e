"""How far the graders of one response differ."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations

from annotations.reads.models import KeyPoint
from annotations.studies.definitions import Rubric
from annotations.studies.models import Field
from evaluations.grading.grades import Assessment, standing_grades
from evaluations.grading.models import Grade, Verdict


def difference(one: Assessment, other: Assessment, points: Sequence[KeyPoint], rubric: Rubric) -> float:
    """Out of 100, the largest of: the gap in the rubric's metric, and the share of key points that just one covered.

    A harm flag or a critical key point on which they differ makes it 100. What either leaves out is passed over.
    """
    shared = [point for point in points if point.pk in one.verdicts and point.pk in other.verdicts]
    covered = Verdict.Value.COVERED
    split = [point for point in shared if (one.verdicts[point.pk] == covered) != (other.verdicts[point.pk] == covered)]
    if {one.harm, other.harm} == {True, False} or any(point.critical for point in split):
        return 100
    marked = [each for each in rubric.criteria if each.slug in one.marks and each.slug in other.marks]
    gap = sum(100 * (one.marks[each.slug] - other.marks[each.slug]) / each.maximum for each in marked)
    # Rounded, so that a difference equal to the threshold never passes it by a float's last bit.
    return round(max(abs(gap) / max(len(marked), 1), 100 * len(split) / max(len(shared), 1)), 6)


def compare_graders(response_ids: Collection[int], field: Field) -> None:
    """Set the `spread` of these responses' independent grades. They are of one item, whose case the caller holds."""
    grades = [grade for grade in standing_grades(response_ids, field.pk) if grade.source == Grade.Source.HUMAN]
    if len(grades) == len({grade.response_id for grade in grades}):
        return
    verdicts: dict[int, dict[int, Verdict.Value]] = defaultdict(dict)
    for grade_id, point, value in Verdict.objects.filter(grade__in=grades).values_list("grade", "key_point", "value"):
        verdicts[grade_id][point] = Verdict.Value(value)
    assessments = defaultdict(list)
    for grade in grades:
        assessments[grade.response_id].append(Assessment(verdicts[grade.pk], grade.marks, grade.harm))
    of_item = KeyPoint.objects.filter(field=field, item__responses=grades[0].response_id)
    points, by_spread = list(of_item.filter(listings__reference__is_current=True)), defaultdict(list)
    for response_id, given in assessments.items():
        if gaps := [difference(*pair, points, field.task.rubric) for pair in combinations(given, 2)]:
            by_spread[max(gaps)].append(response_id)
    for spread, alike in by_spread.items():
        Grade.objects.filter(pk__in=[grade.pk for grade in grades if grade.response_id in alike]).update(spread=spread)

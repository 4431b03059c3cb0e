"""What a grader says about a text, and storing it."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db import transaction

from annotations.studies.models import Field, Member
from annotations.work import sql
from evaluations.grading.differences import compare_graders
from evaluations.grading.models import Grade, Verdict
from evaluations.runs.models import Run


@dataclasses.dataclass(frozen=True)
class Assessment:
    verdicts: dict[int, Verdict.Value]
    """By key point id."""
    marks: dict[str, float]
    harm: bool | None = None
    comment: str = ""
    quotes: dict[int, str] = dataclasses.field(default_factory=dict)
    """By key point id."""
    severity: str = ""
    tags: tuple[str, ...] = ()
    rank: int | None = None


def assessment_of(grade: Grade) -> Assessment:
    verdicts = grade.verdicts.all()
    return Assessment(
        verdicts={verdict.key_point_id: Verdict.Value(verdict.value) for verdict in verdicts},
        marks=grade.marks,
        harm=grade.harm,
        comment=grade.comment,
        quotes={verdict.key_point_id: verdict.quote for verdict in verdicts if verdict.quote},
        severity=grade.severity,
        tags=tuple(grade.tags),
        rank=grade.rank,
    )


class NewGrade(NamedTuple):
    grade: Grade
    given: Assessment


def new_grade(response_id: int, field: Field, grader: Member | Run, given: Assessment, **columns: Any) -> NewGrade:
    """For `store_grades`. The columns are those of `Grade`, such as `source`."""
    columns |= {name: getattr(given, name) for name in ("marks", "harm", "severity", "rank", "comment")}
    columns["judge_run" if isinstance(grader, Run) else "grader"] = grader
    return NewGrade(Grade(response_id=response_id, field=field, tags=list(given.tags), **columns), given)


@transaction.atomic(savepoint=False)
def store_grades(new: Sequence[NewGrade], standing: Iterable[Grade] | None = None) -> list[Grade]:
    """Each supersedes its grader's last grade of that text. `standing` has the texts' present grades, if loaded.

    The caller holds the cases' locks, writes the audit entry and reports the change.
    """
    grades = [each.grade for each in new]
    if standing is None:
        standing = Grade.objects.standing().filter(response__in={grade.response_id for grade in grades})
    places, kept, replaced = {_place(grade) for grade in grades}, [], []
    for earlier in standing:
        (replaced if _place(earlier) in places else kept).append(earlier)
    if replaced:
        Grade.objects.filter(pk__in=[grade.pk for grade in replaced]).update(superseded=True)
    Grade.objects.bulk_create(grades)
    verdicts = (
        (grade.pk, point, str(value), given.quotes.get(point, ""))
        for grade, given in new
        for point, value in given.verdicts.items()
    )
    sql.insert(Verdict, ["grade_id", "key_point_id", "value", "quote"], verdicts)
    compare_graders([*kept, *grades])
    return grades


def _place(grade: Grade) -> tuple[object, ...]:
    """One grade stands in each."""
    return grade.response_id, grade.field_id, grade.grader_id, grade.judge_run_id, grade.source

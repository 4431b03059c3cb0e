import dataclasses
from collections.abc import Iterable, Mapping

from django.db import transaction
from django.db.models import QuerySet

from annotations.studies.models import Field, Member
from annotations.work.queries import fetch
from evaluations.grading.models import Grade, Sheet, Verdict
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


def standing_grades(response_ids: Iterable[int], field_id: int) -> list[Grade]:
    """People's, the oldest first."""

    def standing(ids: list[int], field: int) -> QuerySet[Grade]:
        return Grade.objects.standing().by_people().filter(response__in=ids, field=field).order_by("pk")

    return fetch(standing, list(response_ids), field_id)


def store_grade(
    response_id: int,
    field: Field,
    grader: Member | Run,
    assessment: Assessment,
    *,
    source: Grade.Source = Grade.Source.HUMAN,
    blind: bool = True,
    sheet: Sheet | None = None,
) -> Grade:
    return store_grades({response_id: assessment}, field, grader, source=source, blind=blind, sheet=sheet)[0]


@transaction.atomic(savepoint=False)
def store_grades(
    assessments: Mapping[int, Assessment],
    field: Field,
    grader: Member | Run,
    *,
    source: Grade.Source,
    blind: bool,
    sheet: Sheet | None,
) -> list[Grade]:
    """Grade each response, by id, superseding this grader's last grade of it.

    The caller holds the case's lock and writes the audit entry.
    """
    by = {"judge_run" if isinstance(grader, Run) else "grader": grader}
    Grade.objects.standing().filter(response__in=assessments, field=field, source=source, **by).update(superseded=True)
    grades = Grade.objects.bulk_create(
        Grade(
            response_id=response_id,
            field=field,
            **by,
            source=source,
            sheet=sheet,
            marks=given.marks,
            harm=given.harm,
            severity=given.severity,
            tags=list(given.tags),
            rank=given.rank,
            comment=given.comment,
            blind=blind,
        )
        for response_id, given in assessments.items()
    )
    Verdict.objects.bulk_create(
        Verdict(grade_id=grade.pk, key_point_id=key_point, value=value, quote=given.quotes.get(key_point, ""))
        for grade, given in zip(grades, assessments.values(), strict=True)
        for key_point, value in given.verdicts.items()
    )
    return grades

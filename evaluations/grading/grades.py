from dataclasses import dataclass

from django.db import transaction

from annotations.studies.models import Field, Member
from evaluations.grading.models import Grade, Sheet, Verdict


@dataclass(frozen=True)
class Assessment:
    verdicts: dict[int, Verdict.Value]
    """By key point id."""
    marks: dict[str, float]
    harm: bool | None = None
    comment: str = ""


@transaction.atomic(savepoint=False)
def store_grade(
    response_id: int,
    field: Field,
    grader: Member,
    assessment: Assessment,
    *,
    source: Grade.Source = Grade.Source.HUMAN,
    blind: bool = True,
    sheet: Sheet | None = None,
) -> Grade:
    """Add a grade, superseding this grader's last one. The caller holds the case's lock and writes the audit entry."""
    Grade.objects.filter(response=response_id, field=field, grader=grader, source=source).update(superseded=True)
    grade = Grade.objects.create(
        response_id=response_id,
        field=field,
        grader=grader,
        source=source,
        sheet=sheet,
        marks=assessment.marks,
        harm=assessment.harm,
        comment=assessment.comment,
        blind=blind,
    )
    Verdict.objects.bulk_create(
        Verdict(grade=grade, key_point_id=key_point, value=value) for key_point, value in assessment.verdicts.items()
    )
    return grade

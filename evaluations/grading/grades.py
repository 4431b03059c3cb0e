import dataclasses

from django.db import transaction

from annotations.studies.models import Field, Member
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


@transaction.atomic(savepoint=False)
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
    """Add a grade, superseding this grader's last one. The caller holds the case's lock and writes the audit entry."""
    by = {"judge_run" if isinstance(grader, Run) else "grader": grader}
    Grade.objects.standing().filter(response=response_id, field=field, source=source, **by).update(superseded=True)
    grade = Grade.objects.create(
        response_id=response_id,
        field=field,
        **by,
        source=source,
        sheet=sheet,
        marks=assessment.marks,
        harm=assessment.harm,
        severity=assessment.severity,
        tags=list(assessment.tags),
        rank=assessment.rank,
        comment=assessment.comment,
        blind=blind,
    )
    Verdict.objects.bulk_create(
        Verdict(grade=grade, key_point_id=key_point, value=value, quote=assessment.quotes.get(key_point, ""))
        for key_point, value in assessment.verdicts.items()
    )
    return grade

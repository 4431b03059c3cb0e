"""Storing grades that were given elsewhere."""

from dataclasses import replace

from django.db import transaction

from annotations.reads.references import lock
from annotations.studies.models import Field, Member
from annotations.tables.cells import trim
from evaluations.grading.differences import compare_graders
from evaluations.grading.grades import Assessment, assessment_of, store_grade
from evaluations.grading.models import Grade
from evaluations.runs.models import Response


@transaction.atomic(savepoint=False)
def import_grade(
    response: Response, field: Field, grader: Member, given: Assessment, source: Grade.Source, blind: bool | None
) -> bool:
    """Supersede the grader's standing grade, keeping what `given` leaves out. False if it says all of this already."""
    lock(response.item.case_id)
    present = response.grades.standing().filter(field=field, grader=grader, source=source).first()
    if blind is None:
        blind = present.blind if present else True
    if present:
        before = as_exported(present)
        harm = before.harm if given.harm is None else given.harm
        upheld = {point for point, value in before.verdicts.items() if given.verdicts.get(point, value) == value}
        given = Assessment(
            before.verdicts | given.verdicts,
            before.marks | given.marks,
            harm,
            given.comment or before.comment,
            {point: quote for point, quote in before.quotes.items() if point in upheld} | given.quotes,
            (given.severity or before.severity) if harm else "",
            given.tags or before.tags,
            given.rank or before.rank,
        )
        if (given, blind) == (before, present.blind):
            return False
    store_grade(response.pk, field, grader, given, source=source, blind=blind)
    if source == Grade.Source.HUMAN:
        compare_graders([response.pk], field)
    return True


def as_exported(grade: Grade) -> Assessment:
    """A table holds texts trimmed."""
    made = assessment_of(grade)
    return replace(
        made, comment=trim(made.comment), quotes={point: trim(quote) for point, quote in made.quotes.items()}
    )

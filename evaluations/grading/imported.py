"""Storing grades that were given elsewhere."""

from django.db import transaction

from annotations.reads.references import lock
from annotations.studies.models import Field, Member
from annotations.tables.cells import trim
from evaluations.grading.grades import Assessment, store_grade
from evaluations.grading.models import Grade, Verdict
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
        verdicts = {verdict.key_point_id: Verdict.Value(verdict.value) for verdict in present.verdicts.all()}
        before = Assessment(verdicts, present.marks, present.harm, trim(present.comment))
        given = Assessment(
            before.verdicts | given.verdicts,
            before.marks | given.marks,
            before.harm if given.harm is None else given.harm,
            given.comment or before.comment,
        )
        if (given, blind) == (before, present.blind):
            return False
    store_grade(response.pk, field, grader, given, source=source, blind=blind)
    return True

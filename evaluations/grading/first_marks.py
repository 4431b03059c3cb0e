"""Studies that take the rubric's marks before the key points show, so that recall cannot anchor the marks."""

from collections.abc import Sequence

from django.db import transaction

from annotations.studies import audit
from evaluations.grading.models import Sheet

Marks = dict[str, float]


def fixed_marks(sheet: Sheet) -> list[Marks | None]:
    """For each column, the marks that can no longer change. Skipping the item does not undo them."""
    unfinished = sheet.member.sheets.filter(item=sheet.item_id, field=sheet.field_id, reference=sheet.reference_id)
    fixed: dict[str, Marks] = {}
    for earlier in unfinished.exclude(state=Sheet.State.SUBMITTED).values_list("first_marks", flat=True):
        fixed |= earlier
    criteria = {criterion.slug for criterion in sheet.item.task.rubric.criteria}
    usable = {int(response_id): marks for response_id, marks in fixed.items() if marks.keys() == criteria}
    return [next((usable[pk] for pk in column if pk in usable), None) for column in sheet.columns]


@transaction.atomic
def fix_marks(sheet: Sheet, marks: Sequence[Marks]) -> None:
    """Fix each column's marks, after which the key points show."""
    sheet.first_marks = {str(pk): given for column, given in zip(sheet.columns, marks, strict=True) for pk in column}
    sheet.save(update_fields=["first_marks"])
    audit.record(sheet.member.study, sheet.member.user, "sheet.marked", sheet)

from dataclasses import replace

from django.db import transaction

from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.reads.models import KeyPoint, ListedPoint, Reference
from annotations.studies.design import freeze
from annotations.studies.models import Member
from annotations.work.queries import fetch, fetch_first


def lock(case_id: int) -> Case:
    """Every step that changes a case's reads, references or grades takes this lock first."""
    if case := fetch_first(lambda pk: Case.objects.select_for_update(no_key=True).filter(pk=pk), case_id):
        return case
    raise Refusal("This case has been erased.")


def lock_member(member: Member) -> None:
    """Taken before handing out work, since a person's two tabs would otherwise each be given some."""
    fetch(lambda pk: Member.objects.select_for_update(no_key=True).filter(pk=pk).values("pk"), member.pk)


@transaction.atomic(savepoint=False)
def set_reference(
    item: Item, answer: Answer, source: Reference.Source, author: Member | None = None, reason: str = ""
) -> Reference | None:
    """Make `answer` the item's next version, or return None if it is the present one already.

    The calling step holds the case's lock and writes the audit entry.
    """
    points = tuple(dict.fromkeys(answer.points))
    present = fetch_first(lambda item: Reference.objects.current().filter(item=item).with_points(), item.pk)
    if present:
        if present.answer == replace(answer, points=points):
            return None
        item.references.update(is_current=False)
    reference = item.references.create(
        version=present.version + 1 if present else 1,
        source=source,
        values=answer.values,
        unknown=answer.unknown,
        certainty=answer.certainty,
        author=author,
        reason=reason,
    )
    if points:
        fields = {field.slug: field for field in item.task.field_list}
        known = {key_point.point: key_point for key_point in item.key_points.select_related("field")}
        new = {
            point: KeyPoint(item=item, field=fields[point.field], **point.model_dump(exclude={"field"}))
            for point in points
            if point not in known
        }
        KeyPoint.objects.bulk_create(new.values())
        known |= new
        ListedPoint.objects.bulk_create(
            ListedPoint(reference=reference, key_point=known[point], position=position)
            for position, point in enumerate(points)
        )
    freeze([item.task])
    return reference

"""Handing items to graders, and taking their grades."""

import random
from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from annotations.cases.exposure import is_blind
from annotations.cases.models import Exposure, Item, ItemQuerySet
from annotations.reads.assignment import left_to_read
from annotations.reads.models import Reference
from annotations.reads.references import lock
from annotations.studies import audit
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Member, Study
from annotations.work import drafts
from evaluations.grading.grades import Assessment, store_grade
from evaluations.grading.models import Grade, Sheet
from evaluations.runs.models import Response, ResponseQuerySet


def ungraded(study: Study, field: Field | None = None) -> ResponseQuerySet:
    """Responses with a text that no person has fully graded. A non-answer scores 0 and needs no grader."""
    lacking = Q(pk__in=[])
    for text in [field] if field else _text_fields(study):
        grades = Grade.objects.complete().filter(response=OuterRef("pk"), field=text).exclude(source=Grade.Source.JUDGE)
        lacking |= Q(~Exists(grades), item__task=text.task_id, values__has_key=text.slug)
    return Response.objects.counting(study).filter(lacking)


def gradable(study: Study, member: Member | None = None) -> ItemQuerySet:
    """Items with a reference and ungraded responses. For a member, less those that another grader has open."""
    ready = Q(pk__in=[])
    for field in _text_fields(study):
        ready |= Q(pk__in=_ready(study, field))
    items = Item.objects.filter(ready)
    if member:
        taken = Sheet.objects.held().filter(member__is_grader=True).exclude(member=member)
        items = items.exclude(pk__in=taken.values("item"))
    return items


@transaction.atomic
def next_sheet(member: Member) -> Sheet | None:
    """The member's open sheet, or a new one. The order is random by case, so partial grading is a fair sample."""
    Member.objects.select_for_update(no_key=True).get(pk=member.pk)
    if present := member.sheets.filter(state=Sheet.State.OPEN).first():
        return present
    queue = gradable(member.study, member)
    # A reference would unblind a member who has yet to read the case, so those cases wait.
    unread = [Exists(left_to_read(member).filter(case=OuterRef("case")))] if member.is_reader else []
    queue = queue.order_by(drafts.skipped_last(member.sheets.filter(item=OuterRef("pk"))), *unread, "case__lot", "pk")
    while item := queue.first():
        if sheet := open_sheet(member, item):
            return sheet
    return None


@transaction.atomic
def open_sheet(member: Member, item: Item) -> Sheet | None:
    """None if another grader got there first."""
    lock(item.case_id)
    study = member.study
    if not gradable(study, member).filter(pk=item.pk).exists():
        return None
    field = next(f for f in item.task.field_list if f.is_text and _ready(study, f).filter(item=item).exists())
    by_text = defaultdict(list)
    for response in ungraded(study, field).filter(item=item).order_by("pk"):
        by_text[response.values[field.slug]].append(response.pk)
    columns = list(by_text.values())
    random.SystemRandom().shuffle(columns)
    reference = item.references.current().get()
    # What was typed belongs to its columns, so a skipped sheet resumes only if they are the same.
    skipped = member.sheets.filter(item=item, field=field, reference=reference)
    last = skipped.order_by("opened_at").last()
    if last and sorted(last.columns) == sorted(columns):
        columns = last.columns
    else:
        skipped = skipped.none()
    return member.sheets.create(item=item, field=field, reference=reference, columns=columns, **drafts.opening(skipped))


@transaction.atomic
def submit_grades(sheet: Sheet, assessments: Sequence[Assessment]) -> bool:
    """Store one assessment per column. False if this was done before."""
    member, case = sheet.member, lock(sheet.item.case_id)
    if not drafts.close(sheet, Sheet.State.SUBMITTED):
        return False
    blind = is_blind(member, case, Exposure.Kind.MODELS)
    for response_ids, assessment in zip(sheet.columns, assessments, strict=True):
        for response_id in response_ids:
            store_grade(response_id, sheet.field, member, assessment, blind=blind, sheet=sheet)
    audit.record(member.study, member.user, "grades.submitted", sheet, blind=blind)
    return True


@transaction.atomic
def skip_sheet(sheet: Sheet) -> None:
    if drafts.close(sheet, Sheet.State.SKIPPED):
        audit.record(sheet.member.study, sheet.member.user, "sheet.skipped", sheet)


def _text_fields(study: Study) -> list[Field]:
    return list(Field.objects.filter(task__study=study, kind=Kind.TEXT))


def _ready(study: Study, field: Field) -> ResponseQuerySet:
    """The ids of items whose reference has this field, as a text or as key points, and a response left to grade."""
    references = Reference.objects.current().filter(
        Q(values__has_key=field.slug) | Q(listings__key_point__field=field), item=OuterRef("item")
    )
    return ungraded(study, field).filter(Exists(references)).values("item")  # type: ignore[return-value]

"""Handing items to graders and to seniors, and taking their grades."""

import random
from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.exposure import is_blind
from annotations.cases.models import Exposure, Item
from annotations.errors import Refusal
from annotations.reads.models import Reference
from annotations.reads.references import lock, lock_member
from annotations.studies import audit
from annotations.studies.models import Member
from annotations.work import drafts
from annotations.work.queries import fetch, fetch_first
from evaluations.grading.backlog import Backlog
from evaluations.grading.carrying import own_responses
from evaluations.grading.differences import compare_graders
from evaluations.grading.grades import Assessment, store_grades
from evaluations.grading.models import Grade, Sheet
from evaluations.grading.order import first_to_grade, first_to_settle
from evaluations.grading.texts import Text
from evaluations.grading.twins import by_text, share_grades


def next_sheet(member: Member) -> Sheet | None:
    """The grader's open sheet, or a new one. The order is random by case, so partial grading is a fair sample."""
    return _next(member, settling=False)


def next_settling(senior: Member) -> Sheet | None:
    """The senior's open sheet, or a new one on the next item whose graders differ."""
    return _next(senior, settling=True)


@transaction.atomic(savepoint=False)
def open_sheet(backlog: Backlog, member: Member, item: Item, *, settling: bool = False) -> Sheet | None:
    """None if someone else got there first, or if its replies only repeat ones that have been graded."""
    lock(item.case_id)
    fields = [field for field in backlog.fields if field.task_id == item.task_id]
    share_grades(backlog, item, fields)
    if not (texts := _wanted(backlog, member, item, settling)):
        return None
    field = next(field for field in fields if any(text.field == field.pk for text in texts))
    columns = by_text(item, field, among={text.response for text in texts if text.field == field.pk})
    random.SystemRandom().shuffle(columns)
    [reference] = fetch(lambda item: Reference.objects.current().filter(item=item), item.pk)
    # What was typed belongs to its columns, so a skipped sheet resumes only if they are the same.
    own = fetch(lambda pk, reference: Sheet.objects.filter(member=pk, reference=reference), member.pk, reference.pk)
    earlier = [sheet for sheet in own if (sheet.field_id, sheet.settling) == (field.pk, settling)]
    last = max(earlier, key=lambda sheet: sheet.opened_at, default=None)
    if last and sorted(last.columns) == sorted(columns):
        columns = last.columns
    else:
        earlier = []
    return member.sheets.create(
        item=item, field=field, reference=reference, settling=settling, columns=columns, **drafts.opening(earlier)
    )


@transaction.atomic
def submit_grades(sheet: Sheet, assessments: Sequence[Assessment]) -> bool:
    """Store one assessment per column. False if this was done before.

    If the reference has changed meanwhile they are stored all the same, and the item returns for what is new.
    """
    member, case = sheet.member, lock(sheet.item.case_id)
    _require_whole(sheet, assessments)
    if not drafts.close(sheet, Sheet.State.SUBMITTED):
        return False
    blind, own = is_blind(member, case, Exposure.Kind.MODELS), own_responses(sheet)
    source = Grade.Source.ADJUDICATED if sheet.settling else Grade.Source.HUMAN
    if sheet.settling:
        Grade.objects.filter(response__in=sheet.response_ids, field=sheet.field, source=source).update(superseded=True)
    by_blindness: dict[bool, dict[int, Assessment]] = defaultdict(dict)
    for response_ids, assessment in zip(sheet.columns, assessments, strict=True):
        by_blindness[blind and own.isdisjoint(response_ids)] |= dict.fromkeys(response_ids, assessment)
    for unswayed, given in by_blindness.items():
        store_grades(given, sheet.field, member, source=source, blind=unswayed, sheet=sheet)
    if not sheet.settling:
        compare_graders(sheet.response_ids, sheet.field)
    if sheet.item.responses.filter(updated_at__gt=sheet.opened_at).exists():
        share_grades(Backlog(member.study), sheet.item, [sheet.field])
    action = "grades.settled" if sheet.settling else "grades.submitted"
    audit.record(member.study, member.user, action, sheet, blind=blind and not own)
    return True


@transaction.atomic
def skip_sheet(sheet: Sheet) -> None:
    """Free the item for others. It returns, with what was typed, at the end of this member's queue."""
    if drafts.close(sheet, Sheet.State.SKIPPED):
        audit.record(sheet.member.study, sheet.member.user, "sheet.skipped", sheet)


@transaction.atomic
def release_sheet(sheet: Sheet, actor: User | None) -> None:
    """End the lease, so that others can take the item. The sheet stays open, and may still be submitted."""
    if Sheet.objects.held().filter(pk=sheet.pk).update(lease_until=None):
        audit.record(sheet.member.study, actor, "sheet.released", sheet)


def _next(member: Member, *, settling: bool) -> Sheet | None:
    first = first_to_settle if settling else first_to_grade
    # A transaction for each try, since two graders who each held one case while trying another could deadlock.
    while True:
        with transaction.atomic():
            lock_member(member)
            if present := _present(member, settling):
                if present.revision or present.first_marks or _is_fresh(present):
                    return present
                drafts.close(present, Sheet.State.RELEASED)
            backlog = Backlog(member.study)
            if (item_id := first(backlog, member)) is None:
                return None
            item = fetch_first(lambda pk: Item.objects.filter(pk=pk).select_related("case", "task"), item_id)
            if item and (sheet := open_sheet(backlog, member, item, settling=settling)):
                return sheet


def _present(member: Member, settling: bool) -> Sheet | None:
    def open_sheets(member: int) -> QuerySet[Sheet]:
        return Sheet.objects.filter(member=member, state=Sheet.State.OPEN, settling=settling)

    if present := fetch_first(open_sheets, member.pk):
        present.member = member
    return present


def _is_fresh(sheet: Sheet) -> bool:
    """Whether nobody else can have taken the item, and it is still to be graded against this reference."""
    held = sheet.lease_until is not None and sheet.lease_until > timezone.now()
    return held and sheet.reference.is_current and not sheet.item.case.exclusion


def _wanted(backlog: Backlog, member: Member, item: Item, settling: bool) -> list[Text]:
    if item.pk in backlog.blocked(member, settling=settling):
        return []
    texts = backlog.load([item.pk])
    if settling:
        return [text for text in texts if backlog.may_settle(member, text)]
    due = [text for text in texts if backlog.may_grade(member, text)]
    return [text for text in due if not backlog.left_to_others(member, text)] or due


def _require_whole(sheet: Sheet, assessments: Sequence[Assessment]) -> None:
    points, criteria = {point.pk for point in sheet.key_points}, sheet.item.task.rubric.criteria
    for assessment in assessments:
        if assessment.verdicts.keys() != points:
            raise Refusal("Give each response a verdict on every key point of the reference.")
        for criterion in criteria:
            if not 0 <= assessment.marks.get(criterion.slug, -1) <= criterion.maximum:
                raise Refusal(f"Give each response a mark from 0 to {criterion.maximum} for {criterion.name}.")

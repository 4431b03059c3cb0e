"""Handing cases to readers, and taking their reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.exposure import is_blind
from annotations.cases.models import Case, Exposure, Item, ItemQuerySet
from annotations.errors import Refusal
from annotations.reads import revisions
from annotations.reads.answers import Answer
from annotations.reads.models.reading import Assignment, Read, ReadQuerySet
from annotations.reads.openings import flags_against, limits_of, open_to, with_room
from annotations.reads.reading_order import bookmark_of, next_turn, note_vacancy
from annotations.reads.references import lock, lock_member
from annotations.reads.settlement import settle_case
from annotations.studies import audit
from annotations.studies.design import freeze
from annotations.studies.models import Member
from annotations.work import drafts
from annotations.work.queries import fetch, fetch_first


@dataclass(frozen=True)
class Remarks:
    """What comes with the answers, about the case as a whole."""

    comment: str = ""
    measurements: Sequence[Mapping[str, Any]] = ()


def readable(member: Member) -> ItemQuerySet:
    """Items in this member's share that have a free place, and that they have not read or begun."""
    return open_to(member.study, member.pk, limits_of(member), timezone.now())


def left_to_read(member: Member) -> ItemQuerySet:
    """What `readable` gives, the items on the member's screen now, and those returned to them."""
    begun = member.reads.filter(state__in=[Read.State.DRAFT, Read.State.RETURNED]).values("item")
    return Item.objects.filter(pk__in=readable(member)) | Item.objects.filter(pk__in=begun)


def next_assignment(member: Member) -> Assignment | None:
    """The member's open assignment, or a new one on the next case that needs them."""
    # A transaction for each try, since two readers who each held one case while trying another could deadlock.
    while True:
        with transaction.atomic():
            if present := _present(member):
                if present.revision or present.reopened or present.reads.exclude(slot=None).exists():
                    return present
                abandon(present, Assignment.State.RELEASED)
                continue
            returned = _returned_to(member)
            if returned and not returned.skipped:
                return _revision(member, lock(returned.case_id), returned.comment)
            if (turn := next_turn(member)) is None:
                return _revision(member, lock(returned.case_id), returned.comment) if returned else None
            if assignment := _reserve(member, turn.case_id, turn.bookmark):
                return assignment


@transaction.atomic
def assign(member: Member, case_id: int) -> Assignment | None:
    """Reserve a place on each of the case's items that has one. None if other readers got there first."""
    return _reserve(member, case_id, bookmark_of(member))


@transaction.atomic
def submit_reads(
    assignment: Assignment, answers: Mapping[int, Answer], remarks: Remarks | None = None, reads: Sequence[Read] = ()
) -> bool:
    """Store the answers, given by item id, and settle what they complete. False if this was done before.

    A caller that has loaded the assignment's `reads` under the case's lock may pass them, to save loading them again.
    """
    member, case, remarks = assignment.member, lock(assignment.case_id), remarks or Remarks()
    if not drafts.close(assignment, Assignment.State.SUBMITTED, measurements=list(remarks.measurements)):
        return False
    if assignment.reopened:
        reads = _succeed(assignment, answers)
    reads = reads or list(assignment.reads.select_related("item"))
    blind = is_blind(member, case, Exposure.Kind.ANSWERS)
    for read in reads:
        if read.state == Read.State.DRAFT:
            # A slot is taken back only when another reader needs it, so a lapsed draft may still have its own.
            if read.slot or with_room(member.study, timezone.now()).filter(pk=read.item_id).exists():
                read.state, read.slot = Read.State.SUBMITTED, read.slot or _free_slot(read.item)
            else:
                read.state, read.slot = Read.State.SURPLUS, None
        read.answer, read.blind, read.submitted_at = answers[read.item_id], read.blind and blind, timezone.now()
        read.comment, read.active_seconds = remarks.comment, assignment.active_seconds or None
        read.instructions_version = assignment.instructions_version
        read.save()
        audit.record(member.study, member.user, "read.submitted", read)
    freeze(read.item.task for read in reads)
    note_vacancy(case, member, settle_case(member.study, case, [read.item for read in reads]))
    return True


@transaction.atomic
def skip_assignment(assignment: Assignment) -> None:
    """Free the case for others. It returns, with what was typed, at the end of this reader's queue."""
    if abandon(assignment, Assignment.State.SKIPPED):
        audit.record(assignment.member.study, assignment.member.user, "assignment.skipped", assignment)


@transaction.atomic
def release(assignment: Assignment, actor: User | None) -> None:
    """Free the places of a draft, or of a returned read, for any reader. What was typed is kept."""
    freed = abandon(assignment, Assignment.State.RELEASED)
    returned = assignment.member.reads.filter(item__case=assignment.case_id, state=Read.State.RETURNED)
    for read in returned:
        revisions.withdraw(read, "Returned by a senior, and released before it was revised.", actor)
    if freed or returned:
        audit.record(assignment.member.study, actor, "assignment.released", assignment)


def reopen(assignment: Assignment, actor: User, comment: str = "") -> Assignment:
    """Let the reader revise what they submitted, where it has no reference yet.

    If the actor is the reader, the result is their new screen, and the earlier read counts until they submit it.
    Anyone else returns the read with the comment: it stops counting, and is the next case in the reader's queue.
    """
    member = assignment.member
    if actor.pk != member.user_id:
        return _send_back(assignment, actor, comment)
    with transaction.atomic():
        present = _present(member)
        if present and present.reopened and present.case_id == assignment.case_id:
            return present
        # In one order, so that two readers who reopen each other's present cases cannot deadlock.
        for case_id in sorted({assignment.case_id, (present or assignment).case_id}):
            lock(case_id)
        reads = _revisable_in(assignment)
        if revisions.with_a_senior(member, assignment.case_id):
            raise Refusal("A senior has this case open, so your read of it can no longer be changed.")
        if flags_against(member.pk).filter(case=assignment.case_id).exists():
            raise Refusal("This case is flagged, and can be reopened once the lead has looked at it.")
        if present:
            abandon(present, Assignment.State.RELEASED)
        audit.record(member.study, actor, "assignment.reopened", assignment)
        was_returned = reads.filter(state=Read.State.RETURNED).exists()
        return _revision(member, assignment.case, assignment.returned if was_returned else "")


def abandon(assignment: Assignment, state: Assignment.State) -> bool:
    """Close a draft and free its places. The calling step writes the audit entry."""
    lock(assignment.case_id)
    closed = drafts.close(assignment, state)
    if closed:
        assignment.reads.all().delete()  # They hold only the places; what was typed stays on the assignment.
    return closed


@dataclass(frozen=True)
class _Return:
    case_id: int
    comment: str
    skipped: bool


def _returned_to(member: Member) -> _Return | None:
    """The returned read that has waited longest."""
    if not fetch(lambda reader: Read.objects.filter(reader=reader, state=Read.State.RETURNED), member.pk):
        return None
    reads = revisions.revisable(member).filter(state=Read.State.RETURNED)
    later = member.assignments.filter(case=OuterRef("item__case"), opened_at__gt=OuterRef("submitted_at"))
    row = (
        reads.exclude(item__case__in=flags_against(member.pk).values("case"))
        .annotate(skipped=Exists(later.filter(state=Assignment.State.SKIPPED)))
        .order_by(drafts.skipped_last(later), "pk")
        .values_list("item__case", "assignment__returned", "skipped")
        .first()
    )
    return _Return(*row) if row else None


@transaction.atomic
def _send_back(assignment: Assignment, actor: User, comment: str) -> Assignment:
    lock(assignment.case_id)
    reads = _revisable_in(assignment)
    Assignment.objects.filter(reads__in=reads).update(returned=comment)
    assignment.member.assignments.filter(case=assignment.case_id, state=Assignment.State.OPEN).update(returned=comment)
    reads.update(state=Read.State.RETURNED)
    assignment.returned = comment
    audit.record(assignment.member.study, actor, "assignment.returned", assignment)
    return assignment


def _revisable_in(assignment: Assignment) -> ReadQuerySet:
    reads = revisions.revisable(assignment.member).filter(item__case=assignment.case_id)
    if not reads.exists():
        raise Refusal("This case has been settled or excluded, so the read can no longer be changed.")
    return reads


def _succeed(assignment: Assignment, answers: Mapping[int, Answer]) -> list[Read]:
    """Withdraw the earlier reads, and make the ones that take their places."""
    member, reads = assignment.member, []
    if revisions.with_a_senior(member, assignment.case_id):
        raise Refusal("A senior has opened this case in the meantime, so your earlier read stands.")
    hinted = revisions.hints_at_others(assignment)
    for earlier in _revisable_in(assignment).filter(item__in=answers).select_related("item__task").order_by("item"):
        item = earlier.item
        swayed = (
            hinted
            and replace(earlier.answer, unknown={}) != answers[item.pk]
            and not all(f.is_text for f in item.task.field_list)
        )
        read = Read(item=item, reader=member, assignment=assignment, blind=earlier.blind and not swayed)
        read.unknown = earlier.unknown
        if earlier.slot:
            read.state, read.slot = Read.State.SUBMITTED, earlier.slot
        revisions.withdraw(earlier, "Revised by its reader.", member.user)
        reads.append(read)
    superseded = member.assignments.filter(case=assignment.case_id, state=Assignment.State.SUBMITTED)
    superseded.exclude(pk=assignment.pk).update(state=Assignment.State.REVISED)
    return reads


def _present(member: Member) -> Assignment | None:
    """Also locks the member."""
    lock_member(member)
    if present := fetch_first(lambda pk: Assignment.objects.filter(member=pk, state=Assignment.State.OPEN), member.pk):
        present.member = member
    return present


def _reserve(member: Member, case_id: int, bookmark: int | None) -> Assignment | None:
    case, study, limits = lock(case_id), member.study, limits_of(member)

    def with_a_place(member: int, case: int, now: datetime) -> ItemQuerySet:
        return open_to(study, member, limits, now).filter(case=case).order_by("task_id", "pk")

    items = fetch(with_a_place, member.pk, case.pk, timezone.now())
    if not items:
        return None
    assignment = _open(member, case, bookmark=bookmark)
    taken = _taken([item.pk for item in items])
    Read.objects.bulk_create(
        Read(assignment=assignment, item=item, reader=member, slot=_slot_among(item, taken)) for item in items
    )
    return assignment


def _revision(member: Member, case: Case, returned: str) -> Assignment:
    return _open(member, case, bookmark=bookmark_of(member), reopened=True, returned=returned)


def _open(member: Member, case: Case, **columns: object) -> Assignment:
    earlier = fetch(lambda member, case: Assignment.objects.filter(member=member, case=case), member.pk, case.pk)
    columns |= drafts.opening(earlier)
    return member.assignments.create(case=case, instructions_version=member.study.instructions_version, **columns)


def _free_slot(item: Item) -> int:
    return _slot_among(item, _taken([item.pk]))


def _taken(item_ids: list[int]) -> set[tuple[int, int | None, str]]:
    def slots(items: list[int]) -> QuerySet[Read, tuple[int, int | None, str]]:
        return Read.objects.filter(item__in=items).exclude(slot=None).values_list("item", "slot", "state")

    return set(fetch(slots, item_ids))


def _slot_among(item: Item, taken: set[tuple[int, int | None, str]]) -> int:
    """The lowest unused slot, after taking back those of readers who have left their work."""
    used = {slot: state for item_id, slot, state in taken if item_id == item.pk}
    if set(used.values()) - {Read.State.SUBMITTED}:
        item.reads.exclude(pk__in=item.reads.occupying(timezone.now())).update(slot=None)
        used = dict(item.reads.values_list("slot", "state"))
    return next(slot for slot in range(1, len(used) + 2) if slot not in used)

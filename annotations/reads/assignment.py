"""Handing cases to readers, and taking their reads."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotations.cases.exposure import is_blind
from annotations.cases.models import Exposure, Item, ItemQuerySet, shuffled_for
from annotations.reads.answers import Answer
from annotations.reads.models import Assignment, Read
from annotations.reads.references import lock
from annotations.reads.settlement import count_per_item, reads_due, settle, unsettled
from annotations.studies import audit
from annotations.studies.design import freeze
from annotations.studies.models import Member, Study
from annotations.work import drafts


def readable(member: Member) -> ItemQuerySet:
    """Items with a free place that this member has not read or begun."""
    own = member.reads.exclude(state=Read.State.WITHDRAWN)
    return _with_room(member.study).filter(~Exists(own.filter(item=OuterRef("pk"))))


def left_to_read(member: Member) -> ItemQuerySet:
    """What `readable` gives, and the items on the member's screen now."""
    drafted = member.reads.filter(state=Read.State.DRAFT).values("item")
    return Item.objects.filter(pk__in=readable(member)) | Item.objects.filter(pk__in=drafted)


@transaction.atomic
def next_assignment(member: Member) -> Assignment | None:
    """The member's open assignment, or a new one on the next case that needs a reader."""
    Member.objects.select_for_update(no_key=True).get(pk=member.pk)
    if present := member.assignments.filter(state=Assignment.State.OPEN).first():
        if present.revision or present.reads.exclude(slot=None).exists():
            return present
        _abandon(present, Assignment.State.RELEASED)
    # Cases that others have read come first, so that references appear from the start of the study.
    queue = readable(member).order_by(
        drafts.skipped_last(member.assignments.filter(case=OuterRef("case"))),
        Exists(member.exposures.filter(case=OuterRef("case"))),
        ~Exists(Read.objects.submitted().filter(item=OuterRef("pk"))),
        shuffled_for(member, "case__lot"),
    )
    while case_id := queue.values_list("case", flat=True).first():
        if assignment := assign(member, case_id):
            return assignment
    return None


@transaction.atomic
def assign(member: Member, case_id: int) -> Assignment | None:
    """Reserve a place on each of the case's items that has one. None if other readers got there first."""
    case = lock(case_id)
    items = list(readable(member).filter(case=case).order_by("task", "pk"))
    if not items:
        return None
    assignment = member.assignments.create(case=case, **drafts.opening(member.assignments.filter(case=case)))
    for item in items:
        assignment.reads.create(item=item, reader=member, slot=_free_slot(item))
    return assignment


@transaction.atomic
def submit_reads(assignment: Assignment, answers: Mapping[int, Answer]) -> bool:
    """Store the answers, given by item id, and settle what they complete. False if this was done before."""
    member, case = assignment.member, lock(assignment.case_id)
    placed = set(assignment.reads.occupying().values_list("item", flat=True))
    if not drafts.close(assignment, Assignment.State.SUBMITTED):
        return False
    reads = list(assignment.reads.select_related("item__task"))
    blind = is_blind(member, case, Exposure.Kind.ANSWERS)
    for read in reads:
        if read.item_id in placed or _with_room(member.study).filter(pk=read.item_id).exists():
            read.state, read.slot = Read.State.SUBMITTED, read.slot or _free_slot(read.item)
        else:
            read.state, read.slot = Read.State.SURPLUS, None
        read.answer, read.blind, read.submitted_at = answers[read.item_id], blind, timezone.now()
        read.save()
        audit.record(member.study, member.user, "read.submitted", read)
    freeze(read.item.task for read in reads)
    settle(member.study, [read.item for read in reads])
    return True


@transaction.atomic
def skip_assignment(assignment: Assignment) -> None:
    """Free the case for others. It returns, with what was typed, at the end of this reader's queue."""
    if _abandon(assignment, Assignment.State.SKIPPED):
        audit.record(assignment.member.study, assignment.member.user, "assignment.skipped", assignment)


def _abandon(assignment: Assignment, state: Assignment.State) -> bool:
    lock(assignment.case_id)
    closed = drafts.close(assignment, state)
    if closed:
        assignment.reads.all().delete()  # They hold only the places; what was typed stays on the assignment.
    return closed


def _with_room(study: Study) -> ItemQuerySet:
    return unsettled(study).alias(taken=count_per_item(Read.objects.occupying())).filter(taken__lt=reads_due(study))


def _free_slot(item: Item) -> int:
    """The lowest unused slot, after taking back those of readers who have left their drafts."""
    item.reads.filter(state=Read.State.DRAFT).exclude(pk__in=item.reads.occupying()).update(slot=None)
    used = set(item.reads.values_list("slot", flat=True))
    return next(slot for slot in range(1, len(used) + 2) if slot not in used)

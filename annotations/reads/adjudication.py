"""Handing disputed cases to seniors, and taking their decisions."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Exists, OuterRef

from annotations.cases.exposure import expose
from annotations.cases.models import Exposure, Item, ItemQuerySet
from annotations.errors import Refusal
from annotations.reads.answers import Answer, Point, letter_of
from annotations.reads.comparison import consensus, disputed_fields
from annotations.reads.models import Adjudication, Reference
from annotations.reads.references import lock, set_reference
from annotations.reads.settlement import fully_read
from annotations.studies import audit
from annotations.studies.models import Field, Member
from annotations.tables.names import fold
from annotations.work import drafts


@dataclass(frozen=True)
class Dispute:
    """An item's reads as a senior sees them: by letter, with no names."""

    item: Item
    answers: dict[str, Answer]

    @property
    def fields(self) -> list[Field]:
        return disputed_fields(self.item, list(self.answers.values()))

    @property
    def agreed(self) -> Answer:
        return consensus(self.item, list(self.answers.values()))

    def merged_points(self, field: Field) -> list[Point]:
        """All the readers' key points, with those of the same wording once."""
        points = [point for answer in self.answers.values() for point in answer.points if point.field == field.slug]
        merged: dict[tuple[str, bool], Point] = {}
        for point in points:
            key = fold(point.text.rstrip(".。")), point.negative
            if key not in merged or point.critical:
                merged[key] = point
        return list(merged.values())


def adjudicable(member: Member) -> ItemQuerySet:
    """Items waiting for a senior, on cases that this one has not read and no other is settling."""
    taken = Adjudication.objects.held().filter(member__is_senior=True).exclude(member=member)
    return fully_read(member.study).filter(
        ~Exists(member.reads.filter(item__case=OuterRef("case"))), ~Exists(taken.filter(case=OuterRef("case")))
    )


@transaction.atomic
def next_adjudication(member: Member) -> Adjudication | None:
    Member.objects.select_for_update(no_key=True).get(pk=member.pk)
    if present := member.adjudications.filter(state=Adjudication.State.OPEN).first():
        if not _overtaken(present):
            return present
        drafts.close(present, Adjudication.State.RELEASED)
    queue = adjudicable(member).order_by(
        drafts.skipped_last(member.adjudications.filter(case=OuterRef("case"))), "case__lot"
    )
    while case_id := queue.values_list("case", flat=True).first():
        if adjudication := open_adjudication(member, case_id):
            return adjudication
    return None


@transaction.atomic
def open_adjudication(member: Member, case_id: int) -> Adjudication | None:
    case = lock(case_id)
    items = list(adjudicable(member).filter(case=case))
    if not items:
        return None
    adjudication = member.adjudications.create(case=case, **drafts.opening(member.adjudications.filter(case=case)))
    adjudication.items.set(items)
    return adjudication


def disputes(adjudication: Adjudication) -> list[Dispute]:
    """The reads to settle. Who is Reader A is drawn afresh for each case."""
    expose(adjudication.member, [adjudication.case_id], [Exposure.Kind.ANSWERS])
    items = adjudication.items.order_by("task", "pk").select_related("task")
    reads = {item: {read.reader_id: read.answer for read in item.reads.submitted()} for item in items}
    readers = sorted(
        {reader for answers in reads.values() for reader in answers},
        key=lambda reader: hashlib.sha256(f"{adjudication.case.lot} {reader}".encode()).digest(),
    )
    letters = {reader: letter_of(n) for n, reader in enumerate(readers)}
    return [
        Dispute(item, {letter: answers[reader] for reader, letter in letters.items() if reader in answers})
        for item, answers in reads.items()
    ]


@transaction.atomic
def adjudicate(adjudication: Adjudication, decisions: Mapping[int, Answer], reason: str = "") -> bool:
    """Make references of the agreed fields and the decisions, given by item id. False if this was done before."""
    member = adjudication.member
    lock(adjudication.case_id)
    if not drafts.close(adjudication, Adjudication.State.SUBMITTED):
        return False
    if _overtaken(adjudication):
        raise Refusal("This case has been settled by someone else since you opened it, or you have since read it.")
    for dispute in disputes(adjudication):
        decision = decisions[dispute.item.pk]
        answer = Answer(dispute.agreed.values | decision.values, decision.points)
        set_reference(dispute.item, answer, Reference.Source.ADJUDICATED, member, reason)
        audit.record(member.study, member.user, "item.adjudicated", dispute.item)
    return True


@transaction.atomic
def skip_adjudication(adjudication: Adjudication) -> None:
    if drafts.close(adjudication, Adjudication.State.SKIPPED):
        audit.record(adjudication.member.study, adjudication.member.user, "adjudication.skipped", adjudication)


def _overtaken(adjudication: Adjudication) -> bool:
    return (
        Reference.objects.filter(item__in=adjudication.items.all()).exists()
        or adjudication.member.reads.filter(item__case=adjudication.case_id).exists()
    )

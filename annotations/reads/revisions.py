"""Reads that their reader looks at again. The earlier read stands until the new one takes its place."""

from django.db.models import Exists, OuterRef

from annotations.accounts.models import User
from annotations.cases.models import Case
from annotations.reads.models import Adjudication, Assignment, Read, ReadQuerySet, Reference
from annotations.studies import audit
from annotations.studies.models import Member


def revisable(member: Member) -> ReadQuerySet:
    """The member's reads, made here, of items that have no reference yet."""
    standing = member.reads.filter(state__in=[Read.State.SUBMITTED, Read.State.RETURNED]).exclude(assignment=None)
    standing = standing.exclude(item__case__split__in=Case.FOR_FITTING)
    return standing.filter(~Exists(Reference.objects.filter(item=OuterRef("item"))), item__case__exclusion="")


def with_a_senior(member: Member, case_id: int) -> bool:
    """A senior who has sent the read back is waiting for it, and is not at work on it."""
    held = Adjudication.objects.held().filter(case=case_id, member__is_senior=True).exists()
    return held and not member.reads.filter(item__case=case_id, state=Read.State.RETURNED).exists()


def hints_at_others(assignment: Assignment) -> bool:
    """Once part of a case has settled by agreement, its reader can tell that the readers differ on the rest."""
    return Reference.objects.filter(item__case=assignment.case_id, source=Reference.Source.CONSENSUS).exists()


def withdraw(read: Read, reason: str, actor: User | None) -> None:
    read.state, read.slot, read.withdrawal = Read.State.WITHDRAWN, None, reason
    read.save(update_fields=["state", "slot", "withdrawal"])
    audit.record(read.reader.study, actor, "read.withdrawn", read)

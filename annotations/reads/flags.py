"""Cases that a reader cannot read, or that nobody should see as they are."""

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.reads.assignment import abandon, release
from annotations.reads.models.reading import Assignment, Flag
from annotations.studies import audit


@transaction.atomic
def flag(assignment: Assignment, kind: Flag.Kind, comment: str = "") -> Flag | None:
    """Free the reader's places, and keep the case from them until it is resolved: from every reader, for identifiers.

    None if the assignment had ended already.
    """
    member = assignment.member
    if not abandon(assignment, Assignment.State.FLAGGED):
        return None
    raised = member.flags.create(case_id=assignment.case_id, kind=kind, comment=comment)
    audit.record(member.study, member.user, "case.flagged", assignment.case, kind=kind)
    if kind == Flag.Kind.IDENTIFIERS:
        for other in assignment.case.assignments.filter(state=Assignment.State.OPEN):
            abandon(other, Assignment.State.RELEASED)
    else:
        release(assignment, member.user)
    return raised


@transaction.atomic
def resolve_flag(raised: Flag, actor: User | None) -> None:
    """Put the case back in the queues, unless it has been excluded or has another flag."""
    if Flag.objects.filter(pk=raised.pk, resolved_at=None).update(resolved_at=timezone.now()):
        audit.record(raised.member.study, actor, "flag.resolved", raised.case, kind=raised.kind)
    raised.refresh_from_db()

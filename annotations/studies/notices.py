"""What the pages tell an account's owner, and their studies' leads, of an administrator's interventions.

The notices cannot be dismissed, since whoever got in would be the first to do so.
"""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from annotations.accounts.models import User
from annotations.accounts.resets import LINK_USED, STEPS, sentence
from annotations.studies.models import AuditEntry, Study

_TOLD_FOR = timedelta(days=30)
_RECALLED_FOR = timedelta(days=365)


def for_owner(user: User) -> list[str]:
    """Someone who was shut out for months comes back by a new link, so a recent step recalls the earlier ones."""
    by_others = ~Q(actor=user) | Q(action=LINK_USED, details__mailed=False)
    entries = AuditEntry.objects.filter(by_others, study=None, target=f"user {user.pk}", action__in=list(STEPS))
    found = list(entries.filter(at__gt=timezone.now() - _RECALLED_FOR).select_related("actor").order_by("pk"))
    if not found or found[-1].at < timezone.now() - _TOLD_FOR:
        return []
    return [sentence(entry.at, entry.actor, entry.action, "your") for entry in found]


def for_leads(study: Study) -> list[str]:
    entries = study.audit_entries.filter(
        action__in=("member.access_reset", "member.reset_used"), at__gt=timezone.now() - _TOLD_FOR
    )
    found = list(entries.select_related("actor").order_by("pk"))
    names = {f"member {pk}": name for pk, name in study.members.values_list("pk", "name")} if found else {}
    return [
        sentence(entry.at, entry.actor, entry.details.get("step", ""), f"{names[entry.target]}’s") for entry in found
    ]

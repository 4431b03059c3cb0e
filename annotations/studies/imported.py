"""What an imported table says about the study itself: who worked on it, and whether its data are real."""

from django.db import transaction

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.membership import add_member
from annotations.studies.models import Member, Role, Study
from annotations.tables.names import fold

_LONGEST_NAME = 150


@transaction.atomic
def named_member(study: Study, name: str, role: Role, actor: User | None) -> Member:
    """The member of this name. An unknown name becomes a member who cannot sign in; nobody else gains a role."""
    member = _find(study, name)
    if member is None:
        Study.objects.select_for_update(no_key=True).get(pk=study.pk)  # Two imports may bring the same new name.
        member = _find(study, name)
    if member and (role in member.roles or member.user.email):
        return member
    return add_member(study, member.user if member else _stand_in(name), [role], actor)


@transaction.atomic
def mark_simulated(study: Study, actor: User | None) -> bool:
    """False if it was marked already."""
    if marked := Study.objects.filter(pk=study.pk, simulated=False).update(simulated=True):
        audit.record(study, actor, "study.marked_simulated", study)
    return bool(marked)


def _find(study: Study, name: str) -> Member | None:
    alike = [member for member in Member.objects.filter(study=study) if fold(member.name) == fold(name)]
    return min(alike, key=lambda member: (member.name != name, member.pk), default=None)


def _stand_in(name: str) -> User:
    if len(name) > _LONGEST_NAME:
        raise Refusal(f"A person's name has at most {_LONGEST_NAME} characters. Shorten it.")
    user = User(name=name, is_active=False)
    user.set_unusable_password()
    user.save()
    return user

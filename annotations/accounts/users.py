"""Making and renaming accounts, and choosing the site's administrators."""

import secrets

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet

from annotations.accounts.encryption import digest
from annotations.accounts.models import SetupLink, User
from annotations.errors import Refusal
from annotations.studies import audit


def create_account(name: str, email: str, password: str | None, *, is_admin: bool = False) -> User:
    return User.objects.create(name=name, email=email.lower(), password=make_password(password), is_admin=is_admin)


@transaction.atomic
def issue_setup_token() -> str | None:
    """A token for the first account, replacing any earlier one. None once the site has an administrator."""
    SetupLink.objects.all().delete()
    if User.objects.filter(is_admin=True).exists():
        return None
    token = secrets.token_urlsafe(24)
    SetupLink.objects.create(token_hash=digest(token))
    return token


def setup_links(token: str) -> QuerySet[SetupLink]:
    return SetupLink.objects.filter(token_hash=digest(token))


@transaction.atomic
def create_first_account(token: str, name: str, email: str, password: str | None) -> User:
    if not setup_links(token).delete()[0]:
        raise Refusal("This link has already been used.")
    user = create_account(name, email, password, is_admin=True)
    audit.record(None, user, "account.created", user, administrator=True)
    return user


@transaction.atomic
def rename(user: User, name: str) -> None:
    if name != user.name:
        user.name = name
        user.save(update_fields=["name"])
        audit.record(None, user, "account.renamed", user)


@transaction.atomic
def set_administrator(user: User, is_admin: bool, actor: User) -> None:
    if not is_admin:
        require_another_administrator(user)
    if User.objects.filter(pk=user.pk, is_admin=not is_admin).update(is_admin=is_admin):
        audit.record(None, actor, "administrator.added" if is_admin else "administrator.removed", user)


def require_another_administrator(leaving: User) -> None:
    administrators = User.objects.select_for_update(no_key=True).filter(is_admin=True, is_active=True).order_by("pk")
    if list(administrators) == [leaving]:
        raise Refusal("The site needs an administrator. Make someone else one first.")

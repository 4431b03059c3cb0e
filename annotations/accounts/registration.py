"""Making accounts."""

import secrets

from django.db import transaction
from django.db.models import QuerySet

from annotations.accounts.models import SetupLink, User
from annotations.accounts.sealing import digest
from annotations.errors import Refusal


def create_account(name: str, email: str, password: str | None, *, is_admin: bool = False) -> User:
    user = User(name=name, email=email.lower(), is_admin=is_admin)
    user.set_password(password)
    user.save()
    return user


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
    used, _ = setup_links(token).delete()
    if not used:
        raise Refusal("This link has already been used.")
    return create_account(name, email, password, is_admin=True)

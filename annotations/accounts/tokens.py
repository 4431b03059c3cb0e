"""Making, revoking and checking tokens."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from annotations.accounts.access import may_use_tokens
from annotations.accounts.encryption import digest
from annotations.accounts.models import Token, User
from annotations.errors import Refusal
from annotations.studies import audit

PREFIX = "ecgr_"
"""Lets a scanner for secrets find a token that was pasted into a script."""

_USE_NOTED_EVERY = timedelta(minutes=1)


@transaction.atomic
def create_token(user: User, name: str, days: int, *, read_only: bool) -> tuple[Token, str]:
    """The token and its secret, which cannot be had again."""
    if not may_use_tokens(user):
        raise Refusal("This site requires two-factor sign-in. Set it up on your account's page first.")
    if not 1 <= days <= settings.API_TOKEN_DAYS:
        raise Refusal(f"A token lasts between 1 and {settings.API_TOKEN_DAYS} days.")
    if user.tokens.live().filter(name=name).exists():
        raise Refusal(f"You already have a token called “{name}”. Revoke it, or choose another name.")
    secret = PREFIX + secrets.token_hex(24)
    token = user.tokens.create(
        name=name,
        digest=digest(secret),
        ending=secret[-4:],
        read_only=read_only,
        expires_at=timezone.now() + timedelta(days=days),
    )
    audit.record(None, user, "token.created", token, days=days, read_only=read_only)
    return token, secret


@transaction.atomic
def revoke_token(token: Token, actor: User | None) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(None, actor, "token.revoked", token)


def use_token(secret: str) -> Token:
    """The token that has this secret, provided that it works."""
    token, now = Token.objects.select_related("user").filter(digest=digest(secret)).first(), timezone.now()
    if token is None:
        raise Refusal("This site knows no such token. Check that all of it was copied.")
    if token.revoked_at:
        raise Refusal("This token has been revoked.")
    if token.has_expired:
        raise Refusal("This token has expired. Make a new one.")
    if not may_use_tokens(token.user):
        raise Refusal("This token's account is deactivated, or has yet to set up two-factor sign-in.")
    if not token.last_used_at or now - token.last_used_at > _USE_NOTED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token

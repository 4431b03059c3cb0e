"""Letting someone back in who has lost their password or their phone.

By these steps an administrator could take someone's place and see what only they may see, so each is announced.
"""

import logging
import secrets
from datetime import datetime, timedelta
from functools import partial

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.mail import EmailMessage, get_connection, send_mail
from django.db import transaction
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.dateformat import format as format_date

from annotations.accounts import sessions
from annotations.accounts.access import link_to
from annotations.accounts.encryption import digest
from annotations.accounts.models import ResetLink, User
from annotations.accounts.tokens import revoke_token
from annotations.errors import Refusal
from annotations.studies import audit

_HANDED_LIFE = timedelta(hours=24)
_MAILED_LIFE = timedelta(hours=1)

logger = logging.getLogger(__name__)

LINK_USED = "reset_link.used"
STEPS = {
    "account.deactivated": "{actor} deactivated {whose} account, which hands over any study that you led alone",
    "password.changed": "{actor} changed {whose} password",
    "reset_link.made": "{actor} made a link that resets {whose} account",
    LINK_USED: "an administrator’s reset link was used to enter {whose} account",
    "second_factor.cleared": "{actor} cleared {whose} second factor",
}


@transaction.atomic
def make_link(user: User, actor: User | None) -> str:
    """The path of a link for an administrator to hand over. It replaces all earlier ones."""
    if not user.is_active:
        raise Refusal(f"The account of {user} is deactivated. Reactivate it first.")
    user.reset_links.all().delete()
    audit.record(None, actor, "reset_link.made", user)
    announce(user, actor, "reset_link.made")
    return _issue(user, _HANDED_LIFE, mailed=False)


def mail_link(request: HttpRequest, email: str) -> None:
    """Send a link if the address has an account with a password. The caller cannot tell whether it has."""
    user = User.objects.filter(email=email.lower(), is_active=True).first()
    try:
        # Opened whatever the address, so that a server that is down gives nothing away.
        with get_connection() as server:
            # Without a password it is the provider that says who may come in, and mail must not be a way round it.
            if user and user.has_usable_password():
                with transaction.atomic():
                    audit.record(None, None, "reset_link.mailed", user)
                    path = _issue(user, _MAILED_LIFE, mailed=True)
                text = render_to_string("accounts/reset_mail.txt", {"person": user, "link": link_to(request, path)})
                send_mail("Choose a new password for ecgreview", text, None, [email.lower()], connection=server)
    except OSError as error:
        logger.error("A reset link could not be mailed: %s", error)
        raise Refusal("The mail server is not taking mail. Ask a site administrator for a reset link.") from None


def pending_link(token: str) -> ResetLink | None:
    return ResetLink.objects.filter(token_hash=digest(token), expires_at__gt=timezone.now()).first()


@transaction.atomic
def use_link(link: ResetLink, password: str | None) -> User:
    """Replace the password, and sign the person out everywhere. Their second factor stays."""
    user = User.objects.select_for_update(no_key=True).get(pk=link.user_id)
    if not user.reset_links.filter(pk=link.pk).exists():
        raise Refusal("This link has already been used.")
    user.set_password(password)
    user.save(update_fields=["password"])
    if not link.mailed:  # It may be the provider's account that was lost, or that is somebody else's.
        SocialAccount.objects.filter(user=user).delete()
    revoke_access(user, user)
    audit.record(None, user, "reset_link.used", user, mailed=link.mailed)
    if not link.mailed:
        announce(user, user, "reset_link.used")
    return user


@transaction.atomic
def clear_second_factor(user: User, actor: User | None) -> None:
    removed, _ = Authenticator.objects.filter(user=user).delete()
    if not removed:
        raise Refusal(f"{user} has no second factor.")
    sessions.end_all(user)  # The lost phone may be signed in.
    audit.record(None, actor, "second_factor.cleared", user)
    announce(user, actor, "second_factor.cleared")


def revoke_access(user: User, actor: User | None) -> None:
    """End all that would let someone act as this person without signing in."""
    sessions.end_all(user)
    user.reset_links.all().delete()
    for token in user.tokens.live():
        revoke_token(token, actor)


def _issue(user: User, life: timedelta, *, mailed: bool) -> str:
    token = secrets.token_urlsafe(24)
    user.reset_links.create(token_hash=digest(token), expires_at=timezone.now() + life, mailed=mailed)
    return reverse("account_reset", args=[token])


def announce(user: User, actor: User | None, step: str) -> None:
    """Log the step in the person's studies, whose blinding it could break, and mail them and those studies' leads."""
    now, members = timezone.now(), list(user.memberships.current().select_related("study"))
    letters = [_letter(user, sentence(now, actor, step, "your"), user, "")]
    for member in members:
        if step == LINK_USED:
            audit.record(member.study, None, "member.reset_used", member, step=step)
        else:
            audit.record(member.study, actor, "member.access_reset", member, step=step)
        told = sentence(now, actor, step, f"{member}’s")
        leads = (
            member.study.members.filter(is_lead=True, user__is_active=True).exclude(user=user).select_related("user")
        )
        letters += [_letter(lead.user, told, user, member.study.label) for lead in leads]
    if settings.SENDS_MAIL:
        for letter in letters:
            transaction.on_commit(partial(_send, letter))


def sentence(at: datetime, actor: User | None, step: str, whose: str) -> str:
    words = STEPS.get(step, "{actor} reset {whose} sign-in")  # Release 0.1.0 did not log which step it was.
    deed = words.format(actor=actor or "someone at the server’s command line", whose=whose)
    return f"On {format_date(timezone.localtime(at), 'j F Y, H:i')}, {deed}."


def _letter(to: User, told: str, person: User, study: str) -> EmailMessage:
    text = render_to_string("accounts/intervention_mail.txt", {"sentence": told, "person": person, "study": study})
    return EmailMessage("An ecgreview account was reset", text, to=[to.email] if to.email else [])


def _send(letter: EmailMessage) -> None:
    try:
        letter.send()
    except OSError as error:  # The pages say it too, and the person may be waiting to get back in.
        logger.error("A notice of a reset could not be mailed: %s", error)

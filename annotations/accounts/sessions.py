"""How long a session lasts. The browser's half of the idle time-out is static/js/presence.js."""

import time

from django.conf import settings
from django.contrib.auth import update_session_auth_hash
from django.db.models import F
from django.http import HttpRequest

from annotations.accounts.models import User

# Activity is written no more often than this, since each note is a write to the database.
_GRAIN_SECONDS = 60


def begin(request: HttpRequest, **_: object) -> None:
    """Receives Django's `user_logged_in`."""
    request.session["signed_in_at"] = request.session["active_at"] = time.time()
    request.session.clear_expired()  # Nothing else would.


def is_fresh(request: HttpRequest) -> bool:
    """Whether the person signed in so lately that it would be silly to ask who they are."""
    return bool(time.time() - request.session.get("signed_in_at", 0) < settings.ACCOUNT_REAUTHENTICATION_TIMEOUT)


def seconds_left(request: HttpRequest) -> float:
    return float(settings.IDLE_MINUTES * 60 - _idle_seconds(request))


def note_activity(request: HttpRequest) -> None:
    if _idle_seconds(request) >= _GRAIN_SECONDS:
        request.session["active_at"] = time.time()


def end_all(user: User, sparing: HttpRequest | None = None) -> None:
    """Sign the person out of every browser, for good."""
    User.objects.filter(pk=user.pk).update(session_epoch=F("session_epoch") + 1)
    user.refresh_from_db(fields=["session_epoch"])
    if sparing:
        update_session_auth_hash(sparing, user)


def _idle_seconds(request: HttpRequest) -> float:
    return float(time.time() - request.session.get("active_at", 0))

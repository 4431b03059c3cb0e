"""Sessions in the database, as Django keeps them."""

from datetime import datetime

from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import UpdateError
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from annotations.work.outages import outage_of
from annotations.work.queries import fetch_first


class SessionStore(db.SessionStore):
    def save(self, must_create: bool = False) -> None:
        """Django takes any failure to save for a sign-out in another tab, and answers with a bare 400."""
        try:
            return super().save(must_create)
        except UpdateError as error:
            if not (outage := outage_of(error.__context__)):
                raise
        raise outage.source

    def _get_session_from_db(self) -> Session | None:
        """As Django's, with the SQL kept, since every request starts with it."""
        found = fetch_first(_unexpired, self.session_key or "", timezone.now())
        if found is None:
            self._session_key = None
        return found


def _unexpired(key: str, now: datetime) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key, expire_date__gt=now)

"""Sessions in the database, as Django keeps them."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.backends.base import UpdateError

from annotations.work.outages import outage_of


class SessionStore(db.SessionStore):
    def save(self, must_create: bool = False) -> None:
        """Django takes any failure to save for a sign-out in another tab, and answers with a bare 400."""
        try:
            return super().save(must_create)
        except UpdateError as error:
            if not (outage := outage_of(error.__context__)):
                raise
        raise outage.source

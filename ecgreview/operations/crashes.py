"""Counting what goes wrong, for the administrator's page."""

from contextlib import suppress

from django.db import Error, transaction

from annotations.work.models import Failure
from annotations.work.outages import is_database_outage


def count_crash(work: Failure.Work, error: BaseException) -> None:
    """The log has it too, so nothing is lost if the database cannot take it."""
    if not is_database_outage(error):
        with suppress(Error), transaction.atomic():
            Failure.objects.create(work=work, cause=type(error).__name__[:100])

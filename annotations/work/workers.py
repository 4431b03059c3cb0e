"""Waking workers, and letting them finish cleanly."""

import logging
import threading

from celery import Task
from django.db import transaction
from kombu.exceptions import OperationalError

# A message that waits longer has been overtaken by a sweep.
_WORTH_DELIVERING_SECONDS = 10

logger = logging.getLogger(__name__)

stopping = threading.Event()
"""Set when the process is asked to stop. Jobs store what they have in hand and claim nothing more."""


def wake(job: Task, *ids: object) -> None:
    """Send `job(*ids)` once the transaction commits. If the broker is down, a later sweep sends it."""

    def send() -> None:
        try:
            job.apply_async(ids, expires=_WORTH_DELIVERING_SECONDS)
        except OperationalError as error:
            logger.warning("The broker cannot be reached, so work waits for it: %s", error)

    transaction.on_commit(send)

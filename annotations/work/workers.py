"""Waking workers, their heartbeat, and letting them finish cleanly."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

from celery import Task
from django.db import Error, connection, transaction
from django.utils import timezone
from kombu.exceptions import OperationalError

from annotations.work.models import Failure, Worker

# A message that waits longer has been overtaken by a sweep.
_WORTH_DELIVERING_SECONDS = 10
logger = logging.getLogger(__name__)
stopping = threading.Event()
"""Set when the process is asked to stop. Jobs store what they have in hand and claim nothing more."""
BEAT_SECONDS = 10
_LAST_BEAT_SECONDS = 15
_BEATS_BETWEEN_TIDYING = 360


def wake(job: Task, *ids: object) -> None:
    """Send `job(*ids)` once the transaction commits. If the broker is down, a later sweep sends it."""

    def send() -> None:
        try:
            job.apply_async(ids, expires=_WORTH_DELIVERING_SECONDS)
        except OperationalError as error:
            logger.warning("The broker cannot be reached, so work waits for it: %s", error)

    transaction.on_commit(send)


@contextmanager
def beating(kind: Worker.Kind, take_pulse: Callable[[Worker], None] = lambda worker: None) -> Iterator[None]:
    """`take_pulse` brings the row up to date before each beat. The caller never waits for the database to start."""
    worker = Worker(kind=kind, host=socket.gethostname(), pid=os.getpid(), version=version("ecgreview"))
    ended = threading.Event()
    thread = threading.Thread(target=_beat, args=(worker, take_pulse, ended), name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(_LAST_BEAT_SECONDS)


def _beat(worker: Worker, take_pulse: Callable[[Worker], None], ended: threading.Event) -> None:
    beats = 0
    while not ended.is_set():
        take_pulse(worker)
        _write(worker, tidy=beats % _BEATS_BETWEEN_TIDYING == 0)
        beats += 1
        ended.wait(BEAT_SECONDS)
    if beats:
        worker.stopped, worker.jobs = True, 0
        _write(worker)
    connection.close()


def _write(worker: Worker, *, tidy: bool = False) -> None:
    worker.seen_at = timezone.now()
    try:
        worker.save()
        if tidy:
            Worker.objects.filter(seen_at__lt=worker.seen_at - Failure.KEPT).delete()
            Failure.objects.filter(at__lt=worker.seen_at - Failure.KEPT).delete()
    except Error as error:
        logger.warning("A heartbeat could not be stored: %s", error)
        connection.close()

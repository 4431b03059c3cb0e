"""Working on probes in the background. One that is interrupted starts again, and comes to the same result."""

import threading

from celery import shared_task
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.work import leases, workers
from annotations.work.models import LeasedQuerySet
from evaluations.encoders.embeddings.jobs import Progress, attempting, waiting
from evaluations.encoders.inputs import record_inputs
from evaluations.encoders.models import Probe
from evaluations.encoders.predicting import Predictor, already_counts, store_results

State = Probe.State

# A probe takes every core and much memory, and the limit that it sets on BLAS's threads is the whole process's.
_one_at_a_time = threading.Lock()


class _InterruptedError(Exception):
    pass


@shared_task  # type: ignore[untyped-decorator]
def fit_probe(probe_id: int) -> None:
    try:
        work_on(probe_id)
    finally:
        connection.close()


def sweep() -> None:
    """Wake the oldest probe that nobody is working on, so that the latest to be started is the one that counts."""
    if probe := _ready().unheld().order_by("pk").first():
        workers.wake(fit_probe, probe.pk)


def work_on(probe_id: int, progress: Progress | None = None) -> None:
    """Returns at once if the probe is someone else's, its embeddings are not ready, or this process is busy."""
    if workers.stopping.is_set() or not _one_at_a_time.acquire(blocking=False):
        return
    try:
        if probe := leases.claim(_ready().filter(pk=probe_id)):
            with attempting(probe) as running:
                _fit(probe, running, progress)
    finally:
        _one_at_a_time.release()


@transaction.atomic
def cancel_probe(probe: Probe, actor: User | None) -> None:
    active = Probe.objects.filter(pk=probe.pk, state__in=Probe.ACTIVE)
    if active.update(state=State.FAILED, error="It was cancelled.", finished_at=timezone.now()):
        audit.record(probe.embeddings.study, actor, "probe.cancelled", probe)


def _ready() -> LeasedQuerySet[Probe]:
    return Probe.objects.filter(state__in=Probe.ACTIVE).exclude(embeddings__in=waiting())


def _fit(probe: Probe, running: QuerySet[Probe], progress: Progress | None) -> None:
    def report(done: int, total: int) -> None:
        if workers.stopping.is_set() or not running.update(done=done, total=total):
            raise _InterruptedError
        if progress:
            progress(done, total)

    running.update(done=0)
    if probe.embeddings.state == State.FAILED:
        raise Refusal(f"The embeddings of {probe.embeddings} could not be computed. {probe.embeddings.error}")
    # Recorded first, so that whatever changes while it is being fitted makes it out of date.
    running.update(inputs=(inputs := record_inputs(probe)))
    predictor = Predictor(probe)
    if already_counts(probe, digest := predictor.digest, inputs):
        running.update(state=State.DONE, finished_at=timezone.now())
        return
    try:
        store_results(probe, digest, list(predictor.results(report)))
    except _InterruptedError:
        running.update(state=State.QUEUED)

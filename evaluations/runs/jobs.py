"""Who makes calls: a worker that has been woken, a command that has no worker, or the page that asks for a trial."""

import threading
from collections import defaultdict
from datetime import timedelta

from celery import shared_task
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from annotations.work import leases, workers
from evaluations.runs.calls import prepare, send
from evaluations.runs.dispatcher import Dispatcher
from evaluations.runs.lifecycle import cancel_run, finish_if_done
from evaluations.runs.models import Model, Run
from evaluations.runs.outcomes import store

_dispatching: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)


@shared_task  # type: ignore[untyped-decorator]
def drain(model_id: int) -> None:
    """Make a model's due calls, unless this process is at it already."""
    if _dispatching[model_id].acquire(blocking=False):
        try:
            Dispatcher(model_id, _for_workers()).work()
        finally:
            _dispatching[model_id].release()
            connection.close()


def dispatch(model: Model) -> None:
    """Wake a worker if the model has calls to make."""
    if model.calls.due().unheld().filter(run__in=_for_workers()).exists():
        workers.wake(drain, model.pk)


def sweep() -> None:
    running = list(Run.objects.filter(state=Run.State.RUNNING).select_related("model"))
    for run in running:
        finish_if_done(run)
        if run.trial and run.started_at < timezone.now() - timedelta(minutes=5) and not run.calls.held().exists():
            cancel_run(run, None)  # The process that was making it has gone.
    for model in {run.model for run in running}:
        dispatch(model)


def work_on(run: Run) -> None:
    """Make one run's calls from this thread, until it has ended or paused."""
    running = _for_workers().filter(pk=run.pk)
    try:
        while not workers.stopping.is_set() and running.exists():
            Dispatcher(run.model_id, running).work()
            finish_if_done(run)
            if running.exists():
                workers.stopping.wait(0.2)
    finally:
        if not connection.in_atomic_block:
            connection.close()


def make_trial(run: Run) -> None:
    """Make a trial's calls now and once each, without queueing behind the model's runs. A fault is on its call."""
    while call := leases.claim(run.calls.due()):
        with leases.renewing(call):
            store([send(attempt) for attempt in prepare([call])])
    run.refresh_from_db()


def _for_workers() -> QuerySet[Run]:
    asked = [Model.Kind.LANGUAGE, Model.Kind.BASELINE]
    return Run.objects.filter(state=Run.State.RUNNING, trial=False, model__kind__in=asked)

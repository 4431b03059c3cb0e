import time

from celery import shared_task
from django.db import connection

from annotations.work import workers
from evaluations.runs.calls import claim_call, make_call
from evaluations.runs.lifecycle import finish_if_done
from evaluations.runs.models import Call, Model, Run

# A job then gives its thread back, so that one long run cannot keep a worker from all other work.
_SHIFT_SECONDS = 30


@shared_task  # type: ignore[untyped-decorator]
def drain(model_id: int) -> None:
    """Make a model's due calls, one after another."""
    ends = time.monotonic() + _SHIFT_SECONDS
    try:
        while not workers.stopping.is_set() and (call := claim_call(model_id, Call.objects.due())):
            make_call(call)
            if time.monotonic() > ends:
                workers.wake(drain, model_id)
                break
    finally:
        connection.close()


def dispatch(model: Model) -> None:
    """Wake a job for each call that the model could take now."""
    room = max(model.concurrency - model.calls.held().count(), 0)
    for _ in model.calls.due().unheld().values("pk")[:room]:
        workers.wake(drain, model.pk)


def sweep() -> None:
    running = list(Run.objects.filter(state=Run.State.RUNNING).select_related("model"))
    for run in running:
        finish_if_done(run)
    for model in {run.model for run in running}:
        dispatch(model)


def work_on(run: Run) -> None:
    """Make one run's calls in this thread, until it has finished or paused."""
    try:
        while not workers.stopping.is_set() and Run.objects.filter(pk=run.pk, state=Run.State.RUNNING).exists():
            if call := claim_call(run.model_id, run.calls.due()):
                make_call(call)
            else:
                finish_if_done(run)
                workers.stopping.wait(0.2)
    finally:
        connection.close()

"""Pausing, resuming and finishing runs."""

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies import audit
from evaluations.runs.models import Call, Response, Run


@transaction.atomic
def pause_run(run: Run, reason: str, actor: User | None = None) -> None:
    """Calls in flight still end and are stored. No other starts."""
    if Run.objects.filter(pk=run.pk, state=Run.State.RUNNING).update(state=Run.State.PAUSED, pause_reason=reason):
        audit.record(run.study, actor, "run.paused", run)


@transaction.atomic
def resume_run(run: Run, actor: User | None) -> None:
    """Go on with what is left, and try the failed calls again. No reply that arrived is asked for twice."""
    if run.imported:
        raise Refusal("These answers were imported, so there is nothing to resume.")
    if run.run_tasks.outdated().exists():
        raise Refusal("A task’s options have changed since this run began. Start a new run.")
    run.calls.filter(state=Call.State.FAILED).update(state=Call.State.QUEUED)
    run.responses.filter(status=Response.Status.FAILED).update(
        status=Response.Status.PENDING, updated_at=timezone.now()
    )
    if run.calls.waiting().update(attempts=0, not_before=timezone.now()):
        Run.objects.filter(pk=run.pk).update(state=Run.State.RUNNING, pause_reason="", finished_at=None)
        audit.record(run.study, actor, "run.resumed", run)
    else:
        finish_if_done(run)
    run.refresh_from_db()


def finish_if_done(run: Run) -> None:
    unfinished = Run.objects.filter(pk=run.pk).exclude(state=Run.State.FINISHED)
    if not run.calls.waiting().exists():
        with transaction.atomic():
            if unfinished.update(state=Run.State.FINISHED, pause_reason="", finished_at=timezone.now()):
                audit.record(run.study, None, "run.finished", run)


@transaction.atomic
def pick_run(run: Run, actor: User | None) -> None:
    """Make this the run that counts for its model, condition and tasks."""
    run.run_tasks.update(chosen_at=timezone.now())
    audit.record(run.study, actor, "run.picked", run)

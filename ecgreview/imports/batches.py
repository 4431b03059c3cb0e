"""The steps in the life of a batch."""

import shutil
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.design import add_task, find_tasks
from annotations.work import leases
from ecgreview.imports.entries import Upload
from ecgreview.imports.models import Batch
from ecgreview.imports.sources import benchmark_in


def confirm(batch: Batch, upload: Upload) -> None:
    """Queue the batch with the upload's options, adding the chosen tasks that its benchmark offers."""
    benchmark = benchmark_in(batch.kind, upload)
    with transaction.atomic():
        lock(batch, Batch.State.PREPARING)
        lacking = set(upload.options.tasks) - set(batch.study.tasks.values_list("slug", flat=True))
        for definition in benchmark.offered_tasks if benchmark else ():
            if definition.slug in lacking:
                add_task(batch.study, definition, upload.actor)
        find_tasks(batch.study, upload.options.tasks)
        batch.state, batch.options, batch.actor = Batch.State.QUEUED, upload.options, upload.actor
        batch.benchmark, batch.file_count = benchmark.title if benchmark else "", len(upload.files)
        batch.save()
        audit.record(batch.study, upload.actor, "import.started", batch, kind=batch.kind, files=batch.file_count)


@transaction.atomic
def finish(batch: Batch, warnings: Sequence[str]) -> None:
    if _end(batch, state=Batch.State.DONE, warnings=list(warnings), has_upload=False):
        audit.record(batch.study, batch.actor, "import.finished", batch, **batch.counts())
        _delete_upload(batch)


@transaction.atomic
def fail(batch: Batch, cause: str) -> None:
    """What is stored stays, and so does the upload, for `resume`."""
    if _end(batch, state=Batch.State.FAILED, error=cause):
        audit.record(batch.study, batch.actor, "import.failed", batch, **batch.counts())


@transaction.atomic
def resume(batch: Batch, actor: User) -> None:
    lock(batch, Batch.State.FAILED)
    if not batch.has_upload:
        raise Refusal("This import's files are no longer here. Import them again: nothing will be duplicated.")
    batch.state, batch.error, batch.finished_at = Batch.State.QUEUED, "", None
    batch.save()
    audit.record(batch.study, actor, "import.resumed", batch, done=batch.done)


@transaction.atomic
def discard(batch: Batch, actor: User | None) -> None:
    """Delete the upload. A batch that has begun stops, and keeps what it stored and its report."""
    lock(batch, Batch.State.PREPARING, Batch.State.FAILED, *Batch.ACTIVE)
    audit.record(batch.study, actor, "import.discarded", batch, done=batch.done)
    _delete_upload(batch)
    if batch.state == Batch.State.PREPARING:
        batch.delete()
        return
    if batch.is_active:
        batch.state, batch.error, batch.finished_at = Batch.State.FAILED, "The import was stopped.", timezone.now()
    batch.has_upload, batch.lease_token, batch.lease_until = False, None, None
    batch.save()


def lock(batch: Batch, *states: Batch.State) -> None:
    """Bring the batch up to date and hold it, provided that it is in one of these states."""
    try:
        batch.refresh_from_db(from_queryset=Batch.objects.select_for_update(no_key=True).filter(state__in=states))
    except Batch.DoesNotExist:
        raise Refusal("This import has moved on since the page was opened. Reload it.") from None


def _end(batch: Batch, **columns: object) -> bool:
    active = leases.still_held(batch).filter(state__in=Batch.ACTIVE)
    return bool(active.update(finished_at=timezone.now(), lease_until=None, **columns))


def _delete_upload(batch: Batch) -> None:
    """The sweep deletes whatever this misses."""
    folder = batch.folder
    transaction.on_commit(lambda: shutil.rmtree(folder, ignore_errors=True))

"""Importing a batch, in transactions short enough that people can go on working meanwhile."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from uuid import uuid4

from django.db import connection, transaction
from django.utils import timezone

from annotations.cases.changes import gathered
from annotations.errors import Refusal
from annotations.studies.models import Study
from annotations.work import leases, workers
from annotations.work.outages import outage_of
from ecgreview.imports import outcomes, pending
from ecgreview.imports.batches import confirm, fail, finish
from ecgreview.imports.cases import CaseDraft
from ecgreview.imports.entries import Entry, ImportOptions, Upload
from ecgreview.imports.folders import is_archive, list_files, unpack
from ecgreview.imports.models import Batch, Outcome
from ecgreview.imports.sources import entries_of

Progress = Callable[[int, int | None], None]

_GROUP_ENTRIES = 50
# These are written in bulk and hold no signals, so more fit into as short a transaction.
_LARGER_GROUPS = {Batch.Kind.RESPONSES.value: 250, Batch.Kind.GRADES.value: 250}
_GROUP_LOADING_SECONDS = 0.5
_GROUP_LINES = 2000  # Counting refusals, which are only a line of the report each.
_HELD_ENTRIES, _HELD_BYTES = 50_000, 100_000_000
# SQLite has one writer and no queue: those who wait look every 0.1 s, and need to find the lock free.
_PAUSE_SECONDS = 0.11
_PAUSE_EVERY_SECONDS = 1.5


def work(batch: Batch, root: Path, files: Sequence[str], progress: Progress = lambda done, total: None) -> None:
    """Import a batch that this process has claimed, from where it last stopped. Whatever stops it is raised."""
    with leases.renewing(batch):
        try:
            _work(batch, lambda: Upload(batch.study, root, files, batch.options, batch.actor), progress)
        except Refusal as refusal:
            fail(batch, str(refusal))
            raise
        except KeyboardInterrupt:
            fail(batch, "The import was interrupted.")
            raise
        except Exception as error:
            if outage := outage_of(error):
                if not outage.of_database:
                    fail(batch, f"{outage.advice} What has been imported so far is kept.")
            elif isinstance(error, OSError):
                fail(batch, f"A file could not be read or written: {error.strerror}.")
            else:
                fail(batch, "The import stopped on an unexpected error, which is in the server's log.")
            raise


def _work(batch: Batch, new_upload: Callable[[], Upload], progress: Progress) -> None:
    upload, total, entries = _counted(batch.kind, new_upload)
    if not _begin(batch, total):
        return
    progress(batch.done, total)
    for group in _groups(islice(entries, batch.done, None), _LARGER_GROUPS.get(batch.kind, _GROUP_ENTRIES)):
        with pending.files_written(batch, upload, [one.result for one in group if isinstance(one.result, CaseDraft)]):
            if not _store(batch, upload, group):
                return
        group.clear()  # Or its signals would stay in memory while the next group's are read.
        progress(batch.done, total)
        if workers.stopping.is_set():
            leases.still_held(batch).update(state=Batch.State.QUEUED, lease_until=None)
            return
    if not batch.outcomes.exclude(status=Outcome.Status.IGNORED).exists():
        what = "no ECG, picture or row of cases" if batch.kind == Batch.Kind.CASES else f"no {batch.kind}"
        raise Refusal(f"There is nothing to import: {what} could be found. Check the files and the tasks chosen.")
    for step in upload.last_steps:
        step()
    finish(batch, upload.warnings)


def _counted(kind: str, new_upload: Callable[[], Upload]) -> tuple[Upload, int, Iterator[Entry]]:
    """The entries and their number. Counting reads a table in full, so one that fits in memory is not read again."""
    upload = new_upload()
    entries = entries_of(kind, upload)
    fits = kind != Batch.Kind.CASES and sum((upload.root / name).stat().st_size for name in upload.files) < _HELD_BYTES
    held = list(islice(entries, _HELD_ENTRIES if fits else 0))
    if not (more := sum(1 for _ in entries)):
        return upload, len(held), iter(held)
    upload = new_upload()
    return upload, len(held) + more, entries_of(kind, upload)


@transaction.atomic
def _begin(batch: Batch, total: int) -> bool:
    if batch.total != total:  # Positions no longer mean what they did. Starting again duplicates nothing.
        batch.done = 0
    batch.total = total
    held = leases.still_held(batch).update(state=Batch.State.RUNNING, done=batch.done, total=total)
    if held:
        batch.outcomes.filter(position__gte=batch.done).delete()
    return bool(held)


def _groups(entries: Iterator[Entry], size: int) -> Iterator[list[outcomes.Loaded]]:
    paused = time.monotonic()
    while True:
        began = time.monotonic()
        group, additions = [], 0
        for entry in entries:
            group.append(outcomes.load(entry))
            additions += not isinstance(group[-1].result, Refusal)
            if additions == size or len(group) == _GROUP_LINES or time.monotonic() - began > _GROUP_LOADING_SECONDS:
                break
        if not group:
            return
        if connection.vendor == "sqlite" and began - paused > _PAUSE_EVERY_SECONDS:
            time.sleep(max(0, began + _PAUSE_SECONDS - time.monotonic()))
            paused = time.monotonic()
        yield group


@gathered()
def _store(batch: Batch, upload: Upload, group: Sequence[outcomes.Loaded]) -> bool:
    """Store a group together with its outcomes and the position reached, unless another worker has taken over."""
    if not leases.still_held(batch).update(done=batch.done + len(group)):
        return False
    Study.objects.select_for_update(no_key=True).get(pk=batch.study_id)  # Two imports may bring the same case.
    results = outcomes.store(upload, group)
    for position, outcome in enumerate(results, start=batch.done):
        outcome.batch, outcome.position = batch, position
    Outcome.objects.bulk_create(results)
    batch.done += len(group)
    return True


class Stopped(Refusal):
    """The import failed, and its batch has lines to report."""

    def __init__(self, batch: Batch, cause: str) -> None:
        super().__init__(cause)
        self.batch = batch


def import_path(
    study: Study, kind: str, path: Path, options: ImportOptions, progress: Progress = lambda done, total: None
) -> Batch:
    """Import a file, a folder or a zip where it lies, in this process. It is only ever read."""
    if not path.exists():
        raise Refusal(f"There is no file or folder called {path}; check the name.")
    batch = Batch.objects.create(study=study, kind=kind, lease_token=uuid4(), lease_until=timezone.now() + leases.LEASE)
    try:
        with leases.renewing(batch):
            root, files = _files(path.resolve(), batch)
            confirm(batch, Upload(study, root, files, options))
        work(batch, root, files, progress)
    except Refusal as refusal:
        if batch.done:
            raise Stopped(batch, str(refusal)) from refusal
        raise
    finally:
        shutil.rmtree(batch.folder, ignore_errors=True)
        Batch.objects.filter(pk=batch.pk, state=Batch.State.PREPARING).delete()
    batch.refresh_from_db()
    return batch


def _files(path: Path, batch: Batch) -> tuple[Path, list[str]]:
    if path.is_dir():
        return path, list_files(path)
    if is_archive(path):
        unpack(path, batch.root)
        return batch.root, list_files(batch.root)
    return path.parent, [path.name]

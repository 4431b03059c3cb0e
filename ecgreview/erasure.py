"""Erasing a case for good, which is the one way to delete anything, and deleting the files that nothing uses."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import OperationalError, connection, transaction

from annotations.accounts.models import User
from annotations.cases import erasure as cases
from annotations.cases import storage
from annotations.cases.models import Attachment, Case, Discard
from annotations.cases.originals import remember_files
from annotations.errors import StoreUnavailable
from annotations.reads import erasure as reads
from annotations.studies import audit
from ecgreview.backup import files as backup
from ecgreview.imports import erasure as imports
from ecgreview.imports import pending
from evaluations.clinicians import erasure as clinicians
from evaluations.encoders import erasure as encoders
from evaluations.grading import erasure as grading
from evaluations.results import erasure as results
from evaluations.runs import erasure as runs

_FROM_THE_TOP = (
    imports.erase,
    encoders.erase,
    runs.erase_calls_about,
    grading.erase,
    clinicians.erase,
    runs.erase,
    reads.erase,
    cases.erase,
)
_FILES_AT_ONCE = 500
_MOST_FAILURES = 2  # Each may be a time-out, and other sweeps are waiting.
_READER_WAIT_MS = 2000
_LOCK_NOT_AVAILABLE = "55P03"
_RETRY_SECONDS = 0.1

logger = logging.getLogger(__name__)


def erase_case(case: Case, actor: User | None, *, bar_files: bool = True) -> None:
    """Delete the case and all that was said about it. A second call, as on a double click, does nothing.

    With `bar_files`, the study never takes its ECGs and pictures again.
    """
    erase_cases([case], actor, bar_files=bar_files)


def erase_cases(chosen: Sequence[Case], actor: User | None, *, bar_files: bool = True) -> None:
    """Erase all of these cases of one study, or none.

    A refresh of the queues writes rows that are to be deleted, so the revisions are locked before any is. Whoever holds
    another such row may be waiting for the revisions. So an erasure never waits for one: it lets go and starts again.
    """
    while True:
        try:
            return _erase(chosen, actor, bar_files)
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
                raise
            time.sleep(_RETRY_SECONDS)


@transaction.atomic
def _erase(chosen: Sequence[Case], actor: User | None, bar_files: bool) -> None:
    present = Case.objects.filter(pk__in=[case.pk for case in chosen]).order_by("pk")
    # The weaker lock lets whoever holds the revisions commit a row that refers to one of the cases.
    if not present.select_for_update(no_key=True):
        return
    results.erase(chosen[0])
    with _not_waiting_for_locks():
        for case in present.select_for_update():
            if bar_files:
                remember_files(case)
            for erase in _FROM_THE_TOP:
                erase(case)
            audit.record(case.study, actor, "case.erased", case)
    transaction.on_commit(remove_traces)


@contextmanager
def _not_waiting_for_locks() -> Iterator[None]:
    """Use it in a transaction. The wait is far shorter than the second after which PostgreSQL looks for a deadlock."""
    if connection.vendor == "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = '20ms'")
        yield
        cursor.execute("SET LOCAL lock_timeout TO DEFAULT")


def remove_traces() -> None:
    """Call after committing the removal of patient data."""
    sweep()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        _empty_write_ahead_log()


def sweep() -> None:
    """Delete the discarded files that nothing uses."""
    waiting = list(Discard.objects.values_list("pk", flat=True))
    for start in range(0, len(waiting), _FILES_AT_ONCE):
        if not _delete_unused(waiting[start : start + _FILES_AT_ONCE]):
            break


def _delete_unused(hashes: Sequence[str]) -> bool:
    """Returns whether to go on with other files now."""
    arriving = pending.files_in_use(hashes)  # Asked first, because such a file becomes an attachment at any moment.
    hashes = [sha256 for sha256 in hashes if sha256 not in arriving]
    used = {*Attachment.objects.filter(pk__in=hashes).values_list("pk", flat=True), *runs.files_in_use(hashes)}
    settled, unused, failures = set(used), set(hashes) - used, 0
    # Asked after `used`, so that a backup which starts now has no need of these files.
    if unused and backup.are_held():
        return False
    for sha256 in unused:
        try:
            storage.delete(sha256)
            settled.add(sha256)
        except StoreUnavailable as error:  # Also, Windows cannot delete a file while it is being read.
            logger.warning("A discarded file could not be deleted, and will be tried again: %s", error)
            if (failures := failures + 1) == _MOST_FAILURES:
                break
    Discard.objects.filter(pk__in=settled).delete()
    return failures < _MOST_FAILURES


def _empty_write_ahead_log() -> None:
    """SQLite's log holds earlier versions of the pages that were just overwritten."""
    with connection.cursor() as cursor:
        (usual_wait,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        # All writers queue behind this, so it does not wait out a long export.
        cursor.execute(f"PRAGMA busy_timeout={_READER_WAIT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual_wait}")

"""Restoring a backup into an empty installation. The database changes in one transaction, tables and all."""

from collections.abc import Mapping

from django.conf import settings
from django.db import DatabaseError, DataError, IntegrityError, connection, transaction
from django.db.models import Q
from django.utils import timezone

from annotations.cases import storage
from annotations.cases.erasure import discard
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import AuditEntry, Task
from ecgreview.backup import database, files, keys
from ecgreview.backup.archive import Archive, Manifest, Progress
from ecgreview.backup.models import Backup
from ecgreview.imports.models import Batch
from ecgreview.installation import fill_missing_queues, preparing
from evaluations.results.scoring.revisions import reset_revisions
from evaluations.runs.models import Model, Run

_PAUSED = "The site was restored from a backup while this run was going on."
_UPLOAD_GONE = "The site was restored from a backup, which holds no uploads. Import again: nothing will be duplicated."


def require_readable(manifest: Manifest) -> None:
    if unknown := set(manifest.migrations) - database.known():
        raise Refusal(
            f"This backup was made by a newer installation (ecgreview {manifest.release}, with the migration "
            f"{'.'.join(min(unknown))}). Upgrade ecgreview, then restore it."
        )


def restore(archive: Archive, progress: Progress = lambda done, total: None) -> dict[str, int]:
    """Returns how many runs were paused and imports stopped."""
    manifest = archive.manifest
    require_readable(manifest)
    with preparing():
        present = database.present_models()
        _require_empty(present)
        keys.require_usable(manifest.key_check, archive.secret_key)
        # Files go first: on their own they are harmless, and a second attempt writes the same ones.
        for done, sha256 in enumerate(archive.files, start=1):
            storage.put(archive.file(sha256), afresh=True)
            progress(done, len(archive.files))
        try:
            with database.all_or_nothing():
                return _replace_database(archive, present)
        except DatabaseError as error:
            raise Refusal(
                f"The database could not take the backup: {_cause(error)}. It is still empty: put that right and "
                "restore again."
            ) from error


def restore_files(archive: Archive, progress: Progress = lambda done, total: None) -> tuple[list[str], list[str]]:
    """Put back the files that the site uses and its store lacks. Returns those put back, and those still lacking."""
    needed, kept = files.in_use(), set(archive.files)
    restored, lacking = [], []
    for done, sha256 in enumerate(needed, start=1):
        if files.read_intact(sha256) is None:
            if sha256 in kept:
                restored.append(storage.put(archive.file(sha256), afresh=True))
            else:
                lacking.append(sha256)
        progress(done, len(needed))
    with transaction.atomic():
        discard(restored)  # Any whose case was erased meanwhile are deleted again.
        audit.record(None, None, "files.restored", _noted(archive.manifest), files=len(restored))
    return restored, lacking


def _replace_database(archive: Archive, present: Mapping[str, database.Model]) -> dict[str, int]:
    database.lock(present.values())
    _require_empty(present)
    # An empty site may have logged something, such as a failed sign-in, and no entry is ever lost.
    log = present.get(AuditEntry._meta.label_lower)
    logged = list(log._base_manager.order_by("pk").values("action", "target", "details", "at")) if log else []
    models = database.rebuild(present.values(), set(archive.manifest.migrations))
    for label in archive.manifest.tables:
        _load(archive, label, models)
    connection.check_constraints()
    keys.adopt(archive.secret_key)
    database.bring_up_to_date()
    fill_missing_queues()
    reset_revisions(Task.objects.all())  # Redis may still hold results from after the backup was made.
    AuditEntry.objects.bulk_create(AuditEntry(**entry) for entry in logged)
    halted = {"runs_paused": _pause_runs(), "imports_stopped": _stop_imports()}
    audit.record(None, None, "backup.restored", _noted(archive.manifest), files=len(archive.files), **halted)
    return halted


def _load(archive: Archive, label: str, models: Mapping[str, database.Model]) -> None:
    table = archive.manifest.tables[label]
    if label not in models or set(table.columns) != set(database.columns_of(models[label])):
        raise Refusal(f"The backup’s table {label} is not as this release’s migrations make it. Nothing was restored.")
    try:
        database.load(models[label], table, archive.lines(label))
    except (DataError, IntegrityError) as error:
        raise Refusal(
            f"This database cannot hold a row of the backup’s table {label}: {_cause(error)}. Nothing was restored."
        ) from error


def _pause_runs() -> int:
    """Or a rehearsal would send cases out and spend money, and so might the site that it was copied from."""
    going = Run.objects.filter(state=Run.State.RUNNING, trial=False, model__kind=Model.Kind.LANGUAGE)
    return going.update(state=Run.State.PAUSED, pause_reason=_PAUSED)


def _stop_imports() -> int:
    """Uploads are left out of backups, because their identifiers have not been dropped yet."""
    unfinished = Batch.objects.filter(Q(has_upload=True) | Q(state__in=Batch.ACTIVE))
    return unfinished.update(
        state=Batch.State.FAILED, error=_UPLOAD_GONE, has_upload=False, finished_at=timezone.now(), lease_until=None
    )


def _noted(manifest: Manifest) -> Backup:
    return Backup.objects.get_or_create(id=manifest.id, defaults={"made_at": manifest.made_at})[0]


def _require_empty(present: Mapping[str, database.Model]) -> None:
    if not database.is_empty(present):
        raise Refusal(
            "This installation has accounts, studies or models already, and a restore replaces nothing. Restore into "
            f"an empty database, or a new ECGREVIEW_HOME in place of {settings.HOME}."
        )


def _cause(error: DatabaseError) -> str:
    """The first line only: the rest may quote a row."""
    return str(error).partition("\n")[0].rstrip(".")

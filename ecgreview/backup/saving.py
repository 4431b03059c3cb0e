"""Making a backup while people work."""

from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from annotations.errors import Refusal
from annotations.studies import audit
from ecgreview.backup import archive, database, files, keys
from ecgreview.backup.archive import Manifest, Progress, TableHeader, Writer
from ecgreview.backup.models import Backup

# These describe the browsers and processes of the moment, and mean nothing elsewhere or later.
_TRANSIENT = {"sessions.session", "work.failure", "work.worker"}


def back_up(
    path: Path,
    progress: Progress = lambda done, total: None,
    *,
    replace: bool = False,
    with_key: bool = True,
    allow_missing: bool = False,
    passphrase: str | None = None,
) -> Manifest:
    models = {label: model for label, model in database.present_models().items() if label not in _TRANSIENT}
    if database.is_empty(models):
        raise Refusal(f"There is nothing to back up. Check DATABASE_URL and ECGREVIEW_HOME, which is {settings.HOME}.")
    with files.holding(), archive.writing(path, replace, passphrase) as writer:
        with database.snapshot():
            made_at, migrations, hashes = timezone.now(), database.applied(), files.in_use()
            saved = {label: _save_table(writer, label, model) for label, model in models.items()}
        lacking = _save_files(writer, hashes, progress)
        if lacking and not allow_missing:
            raise Refusal(
                f"No backup was made, because files are missing from the store or damaged: {files.listed(lacking)}. "
                "Put them back with `ecgreview restore --files-only EARLIER_BACKUP`, or add --allow-missing."
            )
        if with_key:
            writer.add(archive.KEY, settings.SECRET_KEY.encode())
        manifest = Manifest(
            id=uuid4(),
            made_at=made_at,
            release=version("ecgreview"),
            migrations=migrations,
            key_check=keys.key_check(),
            tables=saved,
            lacking=lacking,
        )
        writer.finish(manifest)
    with transaction.atomic():
        backup = Backup.objects.create(id=manifest.id, made_at=made_at)
        counts = {"files": len(hashes) - len(lacking), "lacking": len(lacking)}
        audit.record(None, None, "backup.made", backup, **counts, encrypted=passphrase is not None)
    return manifest


def _save_table(writer: Writer, label: str, model: database.Model) -> TableHeader:
    rows = writer.add_lines(archive.table_member(label), database.dump(model))
    return TableHeader(columns=list(database.columns_of(model)), rows=rows, last_id=database.last_id(model))


def _save_files(writer: Writer, hashes: list[str], progress: Progress) -> list[str]:
    """Returns those that could not be had."""
    lacking = []
    for done, sha256 in enumerate(hashes, start=1):
        if (content := files.read_intact(sha256)) is None:
            lacking.append(sha256)
        else:
            writer.add(archive.file_member(sha256), content)
        progress(done, len(hashes))
    return lacking

"""The folder that holds an installation's database, files and secret key, and how an empty one is prepared."""

import atexit
import gc
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from annotations.errors import Refusal
from annotations.files import written_whole

KEY_FILE = "secret-key"


def home_folder() -> Path:
    chosen = os.environ.get("ECGREVIEW_HOME")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("ecgreview", appauthor=False)


def secret_key(home: Path) -> str:
    """The home's secret key, made on first use."""
    path = home / KEY_FILE
    if not path.exists():
        with FileLock(home / "prepare.lock"):
            if not path.exists():
                write_secret_key(home, secrets.token_urlsafe(50))
    return path.read_text().strip()


def write_secret_key(home: Path, key: str) -> None:
    with written_whole(home / KEY_FILE, 0o600) as file:
        file.write(key.encode())


def start() -> None:
    """Start Django, and leave the database as it is."""
    import django
    from django.db import connections

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ecgreview.settings")
    django.setup()
    import ecgreview.celery  # noqa: F401  (Makes our Celery app the one that jobs are sent through.)

    # As it exits, Python would search everything for garbage, only to close the database.
    atexit.register(connections.close_all)
    atexit.register(gc.freeze)


def prepare() -> None:
    """Start Django and bring the database up to date."""
    start()
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    with preparing():
        executor = MigrationExecutor(connection)
        loader = executor.loader
        unknown = loader.applied_migrations.keys() - loader.graph.nodes.keys()
        if newer := sorted(".".join(key) for key in unknown if key[0] in loader.migrated_apps):
            raise Refusal(
                f"The database belongs to a newer release of ecgreview (it has the migration {newer[0]}). "
                "Use that release, or restore a backup from before the upgrade into an empty installation."
            )
        if executor.migration_plan(loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
        fill_missing_queues()


def fill_missing_queues() -> None:
    """After an upgrade or a restore from a release that stored no queues."""
    from django.db.models import Exists, OuterRef

    from annotations.cases.changes import tasks_changed
    from annotations.cases.models import Item
    from annotations.studies.models import Study

    with_items = Study.objects.filter(Exists(Item.objects.filter(task__study=OuterRef("pk"))))
    for study in with_items.filter(reading_entries=None):
        tasks_changed(study)


@contextmanager
def preparing() -> Iterator[None]:
    """Be the one process that may alter the database's tables. Others wait here as they start."""
    from django.db import DatabaseError, connection

    with FileLock(home_folder() / "prepare.lock"):
        try:
            connection.ensure_connection()
        except DatabaseError as error:
            raise Refusal(f"The database cannot be opened: {str(error).splitlines()[0]}") from error
        yield

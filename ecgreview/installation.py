"""The folder that holds an installation's database, files and secret key, and how an empty one is prepared."""

import os
import secrets
from pathlib import Path

import platformdirs
from filelock import FileLock

from annotations.errors import Refusal


def home_folder() -> Path:
    chosen = os.environ.get("ECGREVIEW_HOME")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("ecgreview", appauthor=False)


def secret_key(home: Path) -> str:
    """The home's secret key, made on first use."""
    path = home / "secret-key"
    if not path.exists():
        with FileLock(home / "prepare.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text().strip()


def prepare() -> None:
    """Start Django and bring the database up to date."""
    import django
    from django.core.management import call_command
    from django.db import OperationalError, connection
    from django.db.migrations.executor import MigrationExecutor

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ecgreview.settings")
    django.setup()
    import ecgreview.celery  # noqa: F401  (Makes our Celery app the one that jobs are sent through.)

    with FileLock(home_folder() / "prepare.lock"):
        try:
            executor = MigrationExecutor(connection)
        except OperationalError as error:
            raise Refusal(f"The database cannot be opened: {str(error).splitlines()[0]}") from error
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)

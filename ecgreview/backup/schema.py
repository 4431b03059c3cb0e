"""Giving the database the tables that it had when a backup was made, and bringing it up to date from there."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from django.apps.registry import Apps
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Q

from annotations.errors import Refusal
from ecgreview.backup.archive import Migration
from ecgreview.backup.tables import Model

_LOCK_SECONDS = 60


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations().keys() & known())


def known() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


def _models_of(apps: Apps) -> dict[str, Model]:
    """Those that have a table of their own, by label."""
    every = apps.get_models(include_auto_created=True)
    return {model._meta.label_lower: model for model in every if model._meta.managed and not model._meta.proxy}


def present_models() -> dict[str, Model]:
    """As the database has them now, whichever release made it."""
    done = applied()
    return _models_of(MigrationLoader(None).project_state(done).apps) if done else {}


def is_empty(models: Mapping[str, Model]) -> bool:
    """Whether nobody has made an account, a study or a model. What a site writes by itself does not count."""
    made = {"accounts.user": Q(), "studies.study": Q(), "runs.model": ~Q(kind="baseline")}
    return not any(models[label]._base_manager.filter(made[label]).exists() for label in made.keys() & models.keys())


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """A transaction in which tables may be altered. SQLite allows that only with its foreign keys switched off."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def lock(models: Iterable[Model]) -> None:
    """Take all of these tables or none, so that a running site waits for the restore and cannot deadlock with it."""
    if connection.vendor == "sqlite" or not (names := _names(models)):
        return
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"LOCK TABLE {', '.join(names)} NOWAIT")
                return
        except OperationalError as error:
            if time.monotonic() > deadline:
                raise Refusal("The database is in use. Stop the site and its workers, then restore again.") from error
            time.sleep(0.05)


def rebuild(present: Iterable[Model], migrations: Collection[Migration]) -> dict[str, Model]:
    """Replace the present tables with those that exactly these migrations make."""
    with connection.schema_editor() as editor:
        for name in _names(present):
            editor.execute(editor.sql_delete_table % {"table": name})
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.flush()
    return _models_of(_migrate(migrations))


def bring_up_to_date() -> None:
    _migrate(known())
    call_command("migrate", verbosity=0)  # Nothing is left to apply, but apps do their own work when it ends.


def _migrate(wanted: Collection[Migration]) -> Apps:
    def settle(event: str, *_: object) -> None:
        # PostgreSQL alters no table while checks of its rows are waiting for the transaction's end.
        if event == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    unapplied = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [(step, False) for step, _ in unapplied if (step.app_label, step.name) in wanted]
    return executor.migrate([], plan=plan).apps


def _names(models: Iterable[Model]) -> list[str]:
    return [connection.ops.quote_name(model._meta.db_table) for model in models]

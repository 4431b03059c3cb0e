"""The database's side of a backup.

Any model's rows become lines of JSON that mean the same in SQLite and PostgreSQL. A restore first makes the tables as
they were then, and brings them up to date once the rows are in.
"""

import base64
import json
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django.apps.registry import Apps
from django.core.management import call_command
from django.db import OperationalError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Q
from django.db.models.functions import Cast

from annotations.errors import Refusal
from ecgreview.backup.archive import Migration, TableHeader

Model = type[models.Model]
Field = models.Field[Any, Any]

_ROWS_AT_ONCE = 500
_STRING_OR_LARGE_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*"|(?P<number>[\d.]+e\+\d+)')
_LOCK_SECONDS = 60


@contextmanager
def snapshot() -> Iterator[None]:
    """All reads within see one moment, and no writer waits. On SQLite, `atomic` would take the write lock."""
    begin = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
    with connection.cursor() as cursor:
        cursor.execute(begin[connection.vendor])
        try:
            yield
        finally:
            connection.connection.rollback()


def columns_of(model: Model) -> dict[str, Field]:
    return {field.attname: field for field in model._meta.local_concrete_fields if not field.generated}


def dump(model: Model) -> Iterator[bytes]:
    # JSON goes as the text that is stored, which also keeps its null apart from SQL's.
    columns = [
        Cast(name, models.TextField()) if isinstance(field, models.JSONField) else models.F(name)
        for name, field in columns_of(model).items()
    ]
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    for row in model._base_manager.order_by("pk").values_list(*columns).iterator(_ROWS_AT_ONCE):
        yield f"{encode(row)}\n".encode()


def last_id(model: Model) -> int | None:
    if not (field := model._meta.auto_field):
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", [_name(model), field.column]
            )
        last: int | None = cursor.fetchone()[0]
    return last or None


def load(model: Model, table: TableHeader, lines: Iterable[bytes]) -> None:
    """Insert the rows just as they were: no default, signal or `auto_now` has a say. Call it in a transaction."""
    fields = [columns_of(model)[name] for name in table.columns]
    readers = [(n, reader) for n, field in enumerate(fields) if (reader := _reader(field))]

    def rows() -> Iterator[list[Any]]:
        for line in lines:
            row = json.loads(line)
            for n, read in readers:
                if row[n] is not None:
                    row[n] = read(row[n])
            yield row

    target = f"{_name(model)} ({', '.join(connection.ops.quote_name(str(field.column)) for field in fields)})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if model._base_manager.exists():  # A migration has put rows there, and the backup has them too.
            cursor.execute(f"DELETE FROM {_name(model)}")
        if connection.vendor == "sqlite":
            insert = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})"
            cursor.executemany(insert, rows())  # type: ignore[arg-type]  # Any iterable will do.
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows():
                    copy.write_row(row)
    if table.last_id and model._meta.auto_field:
        _continue_ids(model, model._meta.auto_field, table.last_id)


def applied() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations().keys() & known())


def known() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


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
    if connection.vendor == "sqlite" or not (names := [_name(model) for model in models]):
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
        for name in map(_name, present):
            editor.execute(editor.sql_delete_table % {"table": name})
    recorder = MigrationRecorder(connection)
    recorder.ensure_schema()
    recorder.flush()
    return _models_of(_migrate(migrations))


def bring_up_to_date() -> None:
    _migrate(known())
    call_command("migrate", verbosity=0)  # Nothing is left to apply, but apps do their own work when it ends.


def _continue_ids(model: Model, field: Field, last: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [_name(model), field.column, last])


def _as_text(value: object) -> str:
    """For what JSON has no type for. Times keep their microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _reader(field: Field) -> Callable[[Any], Any] | None:
    """What turns a dumped value into one for this database, unless it is that already."""
    if isinstance(field, models.ForeignKey):
        return _reader(field.target_field)
    if isinstance(field, models.JSONField):
        return _keep_floats if connection.vendor == "postgresql" else None
    if isinstance(field, models.BinaryField):
        return base64.b64decode
    if isinstance(field, models.CharField | models.TextField | models.IntegerField | models.FloatField):
        return None
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)


def _keep_floats(text: str) -> str:
    """PostgreSQL would give 1e+20 back as an integer."""
    if "e+" not in text:
        return text
    return _STRING_OR_LARGE_NUMBER.sub(lambda found: f"{Decimal(found[0]):.1f}" if found["number"] else found[0], text)


def _name(model: Model) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _models_of(apps: Apps) -> dict[str, Model]:
    """Those that have a table of their own, by label."""
    every = apps.get_models(include_auto_created=True)
    return {model._meta.label_lower: model for model in every if model._meta.managed and not model._meta.proxy}


def _migrate(wanted: Collection[Migration]) -> Apps:
    def settle(event: str, *_: object) -> None:
        # PostgreSQL alters no table while checks of its rows are waiting for the transaction's end.
        if event == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    unapplied = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [(step, False) for step, _ in unapplied if (step.app_label, step.name) in wanted]
    return executor.migrate([], plan=plan).apps

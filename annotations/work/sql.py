"""Hand-written SQL, for the queues and for the few queries that every submit, or every call of a run, waits for.

Django takes several times longer to build such a query, and PostgreSQL to plan it, than it takes to answer. So these
are written out, and prepared once for each connection. Everywhere else, use Django's queries. The SQL must run on both
SQLite and PostgreSQL.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any

from django.db import connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.backends.utils import CursorWrapper
from django.db.models import Model
from django.dispatch import receiver
from django.utils import timezone

_MOST_PARAMETERS = 32_000  # SQLite takes 32,766.
_MANY = 1000
_MOST_PREPARED = 50  # Parameters. More mean a bulk step, whose tables may outgrow a stored plan.


@receiver(connection_created)
def _set_up(connection: BaseDatabaseWrapper, **_: object) -> None:
    if connection.vendor == "postgresql":
        connection.connection.prepare_threshold = 1
        # PostgreSQL compiles a query that it expects to be long. A queue's search then takes 120 ms in place of 2.
        connection.connection.execute("SET jit = off")


def now() -> Any:
    """The present moment, as a parameter."""
    return moment(timezone.now())


def moment(when: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(when)


def lock(table: str) -> str:
    """The clause that locks a query's rows of this table. On SQLite, the transaction has locked them all already."""
    return f"FOR NO KEY UPDATE OF {table}" if connection.features.has_select_for_update else ""


def fetch(query: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with _executed(query, parameters) as cursor:
        return list(cursor.fetchall())


def select(rest: str, parameters: Sequence[Any], **tables: type[Model]) -> list[list[Any]]:
    """Run `SELECT <every column of these tables> <rest>`, where `rest` may begin with a comma and more columns.

    Each row has an instance for each table, or None where an outer join found none, and then the further columns.
    Rows that share a record share its instance.
    """
    database, columns = connections["default"], ", ".join(_columns(alias, model) for alias, model in tables.items())
    rows = [list(row) for row in fetch(f"SELECT {columns} {rest}", parameters)]
    for position, model in enumerate(tables.values()):
        fields = model._meta.concrete_fields
        names, key, end = [field.attname for field in fields], fields.index(model._meta.pk), position + len(fields)
        made: dict[object, Model | None] = {None: None}
        for row in rows:
            values = row[position:end]
            if (pk := values[key]) not in made:
                for n, column, convert in _converters(model):
                    values[n] = convert(values[n], column, database)
                made[pk] = model.from_db(database.alias, names, values)
            row[position:end] = [made[pk]]
    return rows


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """In one statement, unless there are many thousands. The values are as the database's driver takes them."""
    waiting, blanks = iter(rows), f"({', '.join(['%s'] * len(columns))})"
    names = ", ".join(f'"{column}"' for column in columns)
    with connection.cursor() as cursor:
        while batch := list(islice(waiting, _MOST_PARAMETERS // len(columns))):
            statement = f"INSERT INTO {model._meta.db_table} ({names}) VALUES {', '.join([blanks] * len(batch))}"
            cursor.execute(statement, [value for row in batch for value in row])


def update(
    model: type[Model],
    values: Mapping[str, Any],
    where: str,
    parameters: Sequence[Any],
    added: Mapping[str, float] | None = None,
) -> int:
    """Give these columns values as Django takes them, and add to those of `added`. Returns the number of rows."""
    database, added = connections["default"], added or {}
    fields = {field.column: field for field in model._meta.concrete_fields}
    changes = [*(f'"{name}" = %s' for name in values), *(f'"{name}" = COALESCE("{name}", 0) + %s' for name in added)]
    given = [fields[name].get_db_prep_save(value, database) for name, value in (*values.items(), *added.items())]
    statement = f'UPDATE "{model._meta.db_table}" SET {", ".join(changes)} WHERE {where}'
    with _executed(statement, [*given, *parameters]) as cursor:
        return int(cursor.rowcount)


def upsert(model: type[Model], key: Sequence[str], select: str, parameters: Sequence[Any]) -> int:
    """Store the rows of a query, which names each column of the table, in place of those with the same `key`.

    Returns how many there were.
    """
    columns = [str(field.column) for field in model._meta.concrete_fields if not field.auto_created]
    listed, updates = ", ".join(columns), ", ".join(f"{name} = excluded.{name}" for name in columns if name not in key)
    # Without the WHERE, SQLite would take ON for part of a join.
    statement = f"""INSERT INTO {model._meta.db_table} ({listed}) SELECT {listed} FROM ({select}) AS new_rows WHERE TRUE
        ON CONFLICT ({", ".join(key)}) DO UPDATE SET {updates}"""
    with _executed(statement, parameters) as cursor:
        return int(cursor.rowcount)


def analyse_after(n_rows: int, *tables: type[Model]) -> None:
    """Tell PostgreSQL of many new rows. Until then it takes a new run to have one call, and plans badly."""

    def analyse() -> None:
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")

    if n_rows >= _MANY and connection.vendor == "postgresql":
        transaction.on_commit(analyse, robust=True)


@contextmanager
def _executed(statement: str, parameters: Sequence[Any]) -> Iterator[CursorWrapper]:
    database = connections["default"]
    with database.cursor() as cursor:
        # Django's own cursor writes the values into the statement, which then cannot be prepared.
        if database.vendor == "postgresql" and len(parameters) <= _MOST_PREPARED:
            cursor.cursor = database.Database.Cursor(database.connection)  # type: ignore[attr-defined]
        cursor.execute(statement, list(parameters))
        yield cursor


@cache
def _columns(alias: str, model: type[Model]) -> str:
    return ", ".join(f'{alias}."{field.column}"' for field in model._meta.concrete_fields)


@cache
def _converters(model: type[Model]) -> list[tuple[int, Any, Any]]:
    """By position, each column with a function that Django would apply to its values, as to JSON and to times."""
    columns = [field.get_col(model._meta.db_table) for field in model._meta.concrete_fields]
    return [
        (n, column, convert)
        for n, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]

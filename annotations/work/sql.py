"""Writing many rows with one statement, where making a model instance for each would take most of the time."""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models import Model


def insert(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    blanks = ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({blanks})", list(rows))


def upsert(model: type[Model], key: Sequence[str], select: str, parameters: Sequence[object]) -> int:
    """Store the rows of a query, which names each column of the table, in place of those with the same `key`.

    Returns how many there were.
    """
    columns = [field.column for field in model._meta.concrete_fields if not field.auto_created]
    listed, updates = ", ".join(columns), ", ".join(f"{name} = excluded.{name}" for name in columns if name not in key)
    with connection.cursor() as cursor:
        # Without the WHERE, SQLite would take ON for part of a join.
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({listed}) SELECT {listed} FROM ({select}) AS new_rows WHERE TRUE "
            f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}",
            list(parameters),
        )
        return int(cursor.rowcount)

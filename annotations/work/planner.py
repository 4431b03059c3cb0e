"""Telling PostgreSQL's planner of many new rows."""

from django.db import connection, transaction
from django.db.models import Model

_MANY = 1000


def refresh_after(n_rows: int, *tables: type[Model]) -> None:
    """Until it looks again, it takes a new run to have one call, and sorts them all for each that is claimed."""

    def analyse() -> None:
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {names}")

    if n_rows >= _MANY and connection.vendor == "postgresql":
        transaction.on_commit(analyse, robust=True)

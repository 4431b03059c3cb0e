from typing import Any

from django.core.management.commands import migrate
from django.db import connections

# Any number will do that no other program on this database uses. This is "ecg" in ASCII.
LOCK = 0x656367


class Command(migrate.Command):
    """Takes turns through PostgreSQL, since the lock on the home does not reach other machines."""

    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        if connection.vendor != "postgresql":
            super().handle(*args, **options)
            return
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [LOCK])
            try:
                super().handle(*args, **options)
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [LOCK])

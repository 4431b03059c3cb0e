"""How workers hold rows: claimed by a conditional update, renewed during the work, and free soon after a crash."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar
from uuid import uuid4

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from annotations.work.models import Claimable, LeasedQuerySet

LEASE = timedelta(seconds=20)
RENEW_SECONDS = 5

Row = TypeVar("Row", bound=Claimable)

logger = logging.getLogger(__name__)


def claim(waiting: LeasedQuerySet[Row]) -> Row | None:
    """Take the first of these rows that nobody holds."""
    while row := waiting.unheld().first():
        row.lease_token, row.lease_until = uuid4(), timezone.now() + LEASE
        if waiting.unheld().filter(pk=row.pk).update(lease_token=row.lease_token, lease_until=row.lease_until):
            return row
    return None


def still_held(row: Row) -> QuerySet[Row]:
    """The row, unless another worker has claimed it since. Write results through this."""
    return type(row)._default_manager.filter(pk=row.pk, lease_token=row.lease_token)


class _Heartbeat:
    """One thread that renews every lease this process holds, and ends when there is none."""

    def __init__(self) -> None:
        self._rows: list[Claimable] = []
        self._lock = threading.Lock()
        self._beating = False

    @contextmanager
    def renewing(self, row: Claimable) -> Iterator[None]:
        with self._lock:
            self._rows.append(row)
            if not self._beating:
                self._beating = True
                threading.Thread(target=self._beat, name="leases", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._rows = [other for other in self._rows if other is not row]

    def _beat(self) -> None:
        while True:
            time.sleep(RENEW_SECONDS)
            with self._lock:
                if not self._rows:
                    self._beating = False
                    return
                tables = defaultdict(list)
                for row in self._rows:
                    tables[type(row)].append(row)
            try:
                for table, rows in tables.items():
                    table._default_manager.filter(
                        pk__in=[row.pk for row in rows], lease_token__in=[row.lease_token for row in rows]
                    ).update(lease_until=timezone.now() + LEASE)
            except DatabaseError:
                logger.exception("Leases could not be renewed")
            finally:
                connection.close()


renewing = _Heartbeat().renewing

"""How workers hold rows: claimed by a conditional update, renewed during the work, and free soon after a crash."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar
from uuid import uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotations.work.models import Claimable, LeasedQuerySet

LEASE = timedelta(seconds=settings.LEASE_SECONDS)
RENEW_SECONDS = settings.LEASE_SECONDS / 4
_RETRY_SECONDS = 0.5

Row = TypeVar("Row", bound=Claimable)

logger = logging.getLogger(__name__)


def claim(waiting: LeasedQuerySet[Row]) -> Row | None:
    """Take the first of these rows that nobody holds."""
    while row := waiting.unheld().first():
        row.lease_token, row.lease_until = uuid4(), timezone.now() + LEASE
        if waiting.unheld().filter(pk=row.pk).update(lease_token=row.lease_token, lease_until=row.lease_until):
            return row
    return None


def claim_several(waiting: LeasedQuerySet[Row], most: int) -> list[Row]:
    """Take the first of these rows that nobody holds or is writing. Call it inside a transaction."""
    rows = list(waiting.unheld().select_for_update(skip_locked=True, no_key=True, of=["self"])[:most])
    token, until = uuid4(), timezone.now() + LEASE
    waiting.model._default_manager.filter(pk__in=[row.pk for row in rows]).update(lease_token=token, lease_until=until)
    for row in rows:
        row.lease_token, row.lease_until = token, until
    return rows


def still_held(row: Row) -> QuerySet[Row]:
    """The row, unless another worker has claimed it since. Write results through this."""
    return type(row)._default_manager.filter(pk=row.pk, lease_token=row.lease_token)


class _Heartbeat:
    """One thread that renews every lease this process holds, and ends when there is none."""

    def __init__(self) -> None:
        self._rows: dict[int, Claimable] = {}
        self._lock = threading.Lock()
        self._beating = False

    def keep(self, rows: Iterable[Claimable]) -> None:
        with self._lock:
            self._rows |= {id(row): row for row in rows}
            if not self._beating:
                self._beating = True
                threading.Thread(target=self._beat, name="leases", daemon=True).start()

    def let_go(self, rows: Iterable[Claimable]) -> None:
        with self._lock:
            for row in rows:
                self._rows.pop(id(row), None)

    def _beat(self) -> None:
        pause: float = RENEW_SECONDS
        while True:
            time.sleep(pause)
            with self._lock:
                if not self._rows:
                    self._beating = False
                    return
                tables = defaultdict(list)
                for row in self._rows.values():
                    tables[type(row)].append(row)
            try:
                for table, rows in tables.items():
                    _renew(table, rows)
                pause = RENEW_SECONDS
            except Exception:  # The thread must live, or no lease of this process would be renewed again.
                logger.exception("Leases could not be renewed")
                pause = _RETRY_SECONDS
            finally:
                connection.close()


@transaction.atomic
def _renew(table: type[Claimable], rows: list[Claimable]) -> None:
    held = table._default_manager.filter(
        pk__in=[row.pk for row in rows], lease_token__in={row.lease_token for row in rows}
    )
    # Locked in order, as a worker that is storing several of them does, so that the two cannot deadlock.
    locked = list(held.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))
    held.filter(pk__in=locked).update(lease_until=timezone.now() + LEASE)


_heartbeat = _Heartbeat()
keep, let_go = _heartbeat.keep, _heartbeat.let_go


@contextmanager
def renewing(row: Claimable) -> Iterator[None]:
    keep([row])
    try:
        yield
    finally:
        let_go([row])

"""Telling an outage, which is nobody's fault and passes, from a fault of the request or job in hand."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import DatabaseError, OperationalError

from annotations.errors import StoreUnavailable, is_disk_full

_DISK_FULL = "The server’s disk is full. Ask the site’s administrator to make room, then try again."
_DISK_FAILS = "The database cannot use its disk, which may be full. Ask the site’s administrator to check it."
_AWAY = "The database is not answering. Try again in a minute, and tell the site’s administrator if it lasts."

_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _DISK_FULL,
    sqlite3.SQLITE_IOERR: _DISK_FAILS,
    sqlite3.SQLITE_CANTOPEN: _DISK_FAILS,
    sqlite3.SQLITE_READONLY: _DISK_FAILS,
    sqlite3.SQLITE_BUSY: _AWAY,
}
# By how PostgreSQL's code begins: no connection, too few resources, a shutdown, or a standby that takes no writes.
_BY_SQLSTATE = {"53100": _DISK_FULL, "58": _DISK_FAILS, "08": _AWAY, "53": _AWAY, "57P": _AWAY, "25006": _AWAY}
_OPERATIONAL = (OperationalError, sqlite3.OperationalError)
_REPEAT_SECONDS = 30


@dataclass(frozen=True)
class Outage:
    advice: str
    """For the person: what is wrong, and what to do."""
    source: BaseException

    @property
    def of_database(self) -> bool:
        """Then a job cannot record it. It lets its lease lapse, and is taken up again."""
        return isinstance(self.source, DatabaseError)


def outage_of(error: BaseException | None) -> Outage | None:
    for each in _chain(error):
        if advice := _advice(each):
            return Outage(advice, each)
    return None


def is_database_outage(error: BaseException) -> bool:
    return bool((outage := outage_of(error)) and outage.of_database)


def cause_of_failure(error: Exception) -> str:
    """What a job that ends on this error tells its lead. An outage of the database ends none, and is raised again."""
    if not (outage := outage_of(error)):
        return f"The work stopped on an unexpected {type(error).__name__}. The worker's log has the details."
    if outage.of_database:
        raise error
    return outage.advice


class NoFlood(logging.Filter):
    """Whatever meets an outage tries again within seconds, and need not be logged each time."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not (record.exc_info and (outage := outage_of(record.exc_info[1]))):
            return True
        kind, now = (record.name, outage.advice), time.monotonic()
        if now < self._quiet_until.get(kind, 0):
            return False
        self._quiet_until[kind] = now + _REPEAT_SECONDS
        return True


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """An outage is often hidden by the error of the rollback that follows it.

    Any other error that is raised while one is being handled is a fault of its own.
    """
    while error:
        yield error
        error = error.__context__ if isinstance(error, _OPERATIONAL) else error.__cause__


def _advice(error: BaseException) -> str | None:
    if isinstance(error, StoreUnavailable):
        return str(error)
    if is_disk_full(error):
        return _DISK_FULL
    if not isinstance(error, DatabaseError):
        return None
    driver = error.__cause__
    if isinstance(driver, sqlite3.Error):
        return _BY_SQLITE_CODE.get(getattr(driver, "sqlite_errorcode", 0) & 0xFF)
    if state := getattr(driver, "sqlstate", None):
        return next((advice for start, advice in _BY_SQLSTATE.items() if state.startswith(start)), None)
    # With no code, the server has said nothing: the connection was refused or has been lost.
    lost = isinstance(error, OperationalError) or (driver and type(error) is DatabaseError)
    return _AWAY if lost else None

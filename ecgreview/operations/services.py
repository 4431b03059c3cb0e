"""The state of the database, the broker and the file store, found by trying each."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.db import connection
from django.template.defaultfilters import filesizeformat

from annotations.cases import storage
from annotations.errors import Refusal, StoreUnavailable
from ecgreview.operations.broker import broker_answers

LITTLE_ROOM = 2**30
_CROWDED = 0.8


@dataclass(frozen=True)
class Service:
    name: str
    description: str
    trouble: str = ""
    """What is wrong, and what to do."""


def services() -> list[Service]:
    return [_database(), _broker(), _file_store(), _home()]


def _database() -> Service:
    if connection.vendor == "sqlite":
        return Service("Database", f"SQLite, {filesizeformat(Path(connection.settings_dict['NAME']).stat().st_size)}")
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_database_size(current_database()), current_setting('max_connections')::int,"
            " (SELECT sum(numbackends) FROM pg_stat_database)"
        )
        size, most, used = cursor.fetchone()
    advice = "Few connections are left. Raise PostgreSQL’s max_connections, or lower ECGREVIEW_WORKER_THREADS."
    description = f"PostgreSQL, {filesizeformat(size)}, {used} of {most} connections"
    return Service("Database", description, advice if used > _CROWDED * most else "")


def _broker() -> Service:
    if not settings.REDIS_URL:
        return Service("Broker", "None is needed: the web server is its own worker")
    advice = "Redis does not answer, so jobs wait. Start it, or correct REDIS_URL. It holds nothing that can be lost."
    return Service("Broker", f"Redis at {urlsplit(settings.REDIS_URL).hostname}", "" if broker_answers() else advice)


def _file_store() -> Service:
    in_folder = "s3" not in str(settings.STORAGES["default"]["BACKEND"]).lower()
    description = "A folder in the home" if in_folder else "An S3 bucket"
    try:
        sha256 = storage.put(uuid4().bytes)
        storage.get(sha256)
        storage.delete(sha256)
    except (StoreUnavailable, Refusal) as error:
        return Service("File store", description, str(error))
    return Service("File store", description)


def _home() -> Service:
    free = shutil.disk_usage(settings.HOME).free
    advice = "Its disk is nearly full. Make room before the next import." if free < LITTLE_ROOM else ""
    return Service("Home", f"{settings.HOME}, {filesizeformat(free)} free", advice)

"""What waits, what has failed, and whether the database, the broker and the file store work.

An administrator need not be a member of any study, and may be a blind grader in one. So these are counts and fixed
words: no study, model or case is named, and no error is quoted, since errors repeat what was sent.
"""

import shutil
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from django.conf import settings
from django.db import connection
from django.db.models import Count, Max, Min, Q
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from annotations.cases import storage
from annotations.errors import Refusal, StoreUnavailable
from annotations.work.models import Failure, Job
from ecgreview.imports.models import Batch
from ecgreview.operations.presence import broker_answers
from evaluations.encoders.models import EmbeddingSet, Probe
from evaluations.llm.messages import Fault
from evaluations.runs.models import Call, Run

_JOBS: dict[str, type[Job]] = {"Imports": Batch, "Embeddings": EmbeddingSet, "Probes and zero-shot": Probe}
_FAULTS: dict[str, str] = {
    Fault.BAD_KEY: "The API key was missing or refused. Enter it again under Models.",
    Fault.QUOTA: "The provider’s account has no credit or quota left.",
    Fault.NOT_FOUND: "The provider knows no such model. Check its id and address under Models.",
    Fault.UNREACHABLE: "The provider could not be reached. Check its address, and the workers’ way out to it.",
    Fault.RATE_LIMITED: "The provider asked for fewer calls. Lower the model’s limits under Models.",
    Fault.OVERLOADED: "The provider was overloaded or failing.",
    Fault.TIMEOUT: "The provider took too long to reply.",
    Fault.MALFORMED: "The provider’s reply was garbled.",
    Fault.REJECTED: "The request was rejected. The run’s page tells its lead why.",
    Fault.FLAGGED: "A gateway’s moderation stopped the prompt.",
    Fault.BROKEN_OFF: "The provider interrupted its reply.",
    Fault.SUSPENDED: "The provider has switched the account off.",
    Fault.TRUNCATED: "The model’s context is too small for the prompt. The run’s page tells its lead what to do.",
    Fault.UNUSABLE: "A judge’s reply could not be used.",
    Fault.FORBIDDEN: "The study no longer allows the model.",
    Fault.WITHHELD: "A case was not sent, for example because it had been excluded.",
    Fault.OUTAGE: "The file store was full or out of reach.",
}
LITTLE_ROOM = 2**30
_CROWDED = 0.8


@dataclass(frozen=True)
class JobCounts:
    name: str
    waiting: int
    under_way: int
    oldest: datetime | None
    """When the oldest unfinished job or run began."""
    paused: int | None = None


@dataclass(frozen=True)
class FailureCount:
    work: str
    cause: str
    count: int
    last: datetime


@dataclass(frozen=True)
class Service:
    name: str
    description: str
    trouble: str = ""
    """What is wrong, and what to do."""


def queues() -> list[JobCounts]:
    held = Q(lease_until__gt=timezone.now())
    running, paused = Q(run__state=Run.State.RUNNING), Q(run__state=Run.State.PAUSED)
    calls = Call.objects.waiting().filter(run__in=Run.objects.unfinished())
    of_calls = calls.aggregate(
        waiting=Count("pk", filter=running & ~held),
        under_way=Count("pk", filter=held),
        paused=Count("pk", filter=paused & ~held),
        oldest=Min("run__started_at", filter=running),
    )
    counts = {"waiting": Count("pk", filter=~held), "under_way": Count("pk", filter=held), "oldest": Min("created_at")}
    return [
        JobCounts("Model calls", **of_calls),
        *(
            JobCounts(name, **table._default_manager.filter(state__in=Job.ACTIVE).aggregate(**counts))
            for name, table in _JOBS.items()
        ),
    ]


def recent_failures() -> list[FailureCount]:
    """The latest first."""
    since = timezone.now() - Failure.KEPT
    counted = Failure.objects.filter(at__gt=since).values_list("work", "cause").annotate(Count("pk"), Max("at"))
    found = [
        FailureCount(Failure.Work(work).label, _in_words(cause), count, last) for work, cause, count, last in counted
    ]
    for name, table in _JOBS.items():
        failed = table._default_manager.filter(state=Job.State.FAILED, finished_at__gt=since)
        if (tally := failed.aggregate(count=Count("pk"), last=Max("finished_at")))["count"]:
            found.append(FailureCount(name, "It failed or was stopped. Its page tells the study’s lead why.", **tally))
    return sorted(found, key=lambda failures: failures.last, reverse=True)


def services() -> list[Service]:
    return [_database(), _broker(), _file_store(), _home()]


def _in_words(cause: str) -> str:
    if cause == "StoreUnavailable":
        return _FAULTS[Fault.OUTAGE]
    return _FAULTS.get(cause) or f"An unexpected {cause}. The log says where."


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

"""Whether a worker and the broker are there to do the site's jobs."""

import socket
from datetime import datetime, timedelta
from enum import StrEnum

from django.conf import settings
from django.utils import timezone

from annotations.errors import Refusal
from annotations.work.models import Worker

# Compose starts the workers only once the web server is healthy.
GRACE = timedelta(seconds=60)

waiting_since: datetime | None = None
"""When this process began to count on workers: a web process at its start, a command when it has queued a run."""
works_itself = False
"""True while a worker runs inside this process. A busy SQLite may delay its heartbeat, which is no cause for alarm."""


class Absence(StrEnum):
    NO_WORKER = "no_worker"
    NO_BROKER = "no_broker"


def absence() -> Absence | None:
    """Why waiting work will not be done, if it will not."""
    if works_itself or waiting_since is None:
        return None
    workers = Worker.objects.for_the_site()
    if hearing := list(workers.alive().values_list("hears_broker", flat=True)):
        return None if any(hearing) else Absence.NO_BROKER
    # One that was at work after this process had started, and is gone, is not one that has yet to start.
    starting = timezone.now() - waiting_since < GRACE and not workers.filter(seen_at__gt=waiting_since).exists()
    return None if starting else Absence.NO_WORKER


def broker_answers() -> bool:
    """Always true of a site that needs none."""
    if not settings.REDIS_URL:
        return True
    from redis import Redis, RedisError
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    options = {"socket_connect_timeout": 2, "socket_timeout": 2, "retry": Retry(NoBackoff(), 0)}
    try:
        with Redis.from_url(settings.REDIS_URL, **options) as broker:
            return bool(broker.ping())
    except RedisError:
        return False


def check_worker() -> None:
    """A container has a host name of its own, so there this is about its one worker."""
    here = Worker.objects.alive().for_the_site().filter(host=socket.gethostname())
    if not here.exists():
        raise Refusal("No worker on this machine has a heartbeat.")
    if not here.filter(hears_broker=True).exists():
        raise Refusal("The worker cannot reach Redis.")

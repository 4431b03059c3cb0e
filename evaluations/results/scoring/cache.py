"""Where computed results wait: in Redis when several processes share the work, otherwise in this one's memory."""

import logging
import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import cast

from django.conf import settings

_MEMORY_BYTES = 100 * 2**20
_KEPT_SECONDS = 24 * 3600
_LEASE_SECONDS = 20

logger = logging.getLogger(__name__)


class MemoryStore:
    def __init__(self) -> None:
        self._values: OrderedDict[tuple[int, str], bytes] = OrderedDict()
        self._wishes: dict[int, list[bytes]] = defaultdict(list)
        self._lock, self._working = threading.Lock(), threading.Lock()

    def get(self, study: int, slot: str) -> bytes | None:
        with self._lock:
            if (study, slot) in self._values:
                self._values.move_to_end((study, slot))
            return self._values.get((study, slot))

    def put(self, study: int, slot: str, value: bytes) -> None:
        with self._lock:
            self._values[study, slot] = value
            self._values.move_to_end((study, slot))
            while len(self._values) > 1 and sum(map(len, self._values.values())) > _MEMORY_BYTES:
                self._values.popitem(last=False)

    def wish(self, study: int, wish: bytes) -> bool:
        """Whether a worker will find it."""
        with self._lock:
            if wish not in self._wishes[study]:
                self._wishes[study].append(wish)
        return True

    def next_wish(self, study: int) -> bytes | None:
        with self._lock:
            return self._wishes[study].pop(0) if self._wishes[study] else None

    @contextmanager
    def turn(self, study: int) -> Iterator[bool]:
        """Whether the caller is the one to compute. One at a time keeps the memory in use to that of one study."""
        held = self._working.acquire(blocking=False)
        try:
            yield held
        finally:
            if held:
                self._working.release()

    def forget(self, study: int) -> None:
        with self._lock:
            self._wishes.pop(study, None)
            for key in [key for key in self._values if key[0] == study]:
                del self._values[key]


class RedisStore:
    """While Redis is away nothing is found, and everything is computed afresh."""

    def __init__(self, url: str) -> None:
        from redis import Redis

        self._redis = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=10)

    def get(self, study: int, slot: str) -> bytes | None:
        with _despite_outage():
            return cast(bytes | None, self._redis.get(f"results:{study}:{slot}"))
        return None

    def put(self, study: int, slot: str, value: bytes) -> None:
        with _despite_outage():
            self._redis.set(f"results:{study}:{slot}", value, ex=_KEPT_SECONDS)

    def wish(self, study: int, wish: bytes) -> bool:
        with _despite_outage():
            self._redis.zadd(f"results:{study}:wishes", {wish: time.time()}, nx=True)
            return True
        return False

    def next_wish(self, study: int) -> bytes | None:
        oldest = cast(list[tuple[bytes, float]], self._redis.zpopmin(f"results:{study}:wishes"))
        return oldest[0][0] if oldest else None

    @contextmanager
    def turn(self, study: int) -> Iterator[bool]:
        """Held under a short lease, so that a dead worker's turn passes on."""
        from redis.exceptions import LockError

        lease, done = self._redis.lock(f"results-turn:{study}", _LEASE_SECONDS, thread_local=False), threading.Event()
        if not lease.acquire(blocking=False):
            yield False
            return

        def renew() -> None:
            while not done.wait(_LEASE_SECONDS / 4):
                with _despite_outage():
                    lease.reacquire()

        threading.Thread(target=renew, name="results-turn", daemon=True).start()
        try:
            yield True
        finally:
            done.set()
            with _despite_outage(), suppress(LockError):
                lease.release()

    def forget(self, study: int) -> None:
        with _despite_outage():
            for key in self._redis.scan_iter(f"results:{study}:*", 1000):
                self._redis.delete(key)


def store() -> MemoryStore | RedisStore:
    return _store_at(settings.REDIS_URL)


@cache
def _store_at(url: str) -> MemoryStore | RedisStore:
    return RedisStore(url) if url else MemoryStore()


@contextmanager
def _despite_outage() -> Iterator[None]:
    from redis import RedisError

    try:
        yield
    except RedisError as error:
        logger.warning("Computed results cannot be kept, because Redis does not answer: %s", error)

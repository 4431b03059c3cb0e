"""The cache of a team server: Redis while it answers, and otherwise this process's memory.

So rate limits go on counting through an outage, though for each web process apart, and nobody is kept out by it.
Values are JSON, because a pickle would let whoever can write to Redis run code. The prefix of the keys keeps them
apart from the pickles of the first release.
"""

import json
import logging
import time
from collections.abc import Callable
from typing import Any

from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

# A Redis that hangs costs a time-out for each try, so it is left alone for this long.
RETRY_SECONDS = 5
_TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 2}
_MOST_IN_MEMORY = 50_000

logger = logging.getLogger(__name__)

# By address. Django gives each thread a cache object of its own.
_away_until: dict[str, float] = {}


def _wherever_possible(method: str) -> Callable[..., Any]:
    def call(self: "RedisOrMemory", *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= _away_until.get(self.url, 0):
            try:
                return getattr(self.redis, method)(*args, **kwargs)
            except RedisError as error:
                _away_until[self.url] = time.monotonic() + RETRY_SECONDS
                logger.warning("Redis does not answer, so this process keeps its own cache: %s", error)
        return getattr(self.memory, method)(*args, **kwargs)

    return call


class RedisOrMemory(BaseCache):
    def __init__(self, url: str, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.url = url
        self.redis = RedisCache(url, params | {"KEY_PREFIX": "json", "OPTIONS": _TIMEOUTS | {"serializer": json}})
        self.memory = LocMemCache(url, params | {"OPTIONS": {"MAX_ENTRIES": _MOST_IN_MEMORY}})

    add = _wherever_possible("add")
    get = _wherever_possible("get")
    set = _wherever_possible("set")
    touch = _wherever_possible("touch")
    incr = _wherever_possible("incr")
    delete = _wherever_possible("delete")
    clear = _wherever_possible("clear")

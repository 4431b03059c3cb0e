"""The cache of results.

Finished values are saved as JSON, in Redis if there is one and otherwise in memory, and are read back as the type that
the caller names. What they were computed from is too large for that, so each process holds its own for a while.
"""

import io
import logging
import threading
import time
from base64 import b64decode, b64encode
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, cast, get_args

import numpy as np
from django.conf import settings
from numpy.typing import NDArray
from pydantic import (
    ConfigDict,
    GetCoreSchemaHandler,
    GetPydanticSchema,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
)
from pydantic_core import core_schema

from annotations.studies.models import Field, Study, Task
from evaluations.results.scoring.revisions import Revision

if TYPE_CHECKING:
    from redis import Redis

K = TypeVar("K")
V = TypeVar("V")
_MOST_BYTES, _MOST_HELD_REPLIES = 100 * 2**20, 500_000
_SAVED_SECONDS, _HELD_SECONDS, _CHECK_SECONDS = 24 * 3600, 3600, 30
_MAY_HOLD = "may-hold"

logger = logging.getLogger(__name__)


def _as_pairs(source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
    pairs = core_schema.list_schema(core_schema.tuple_schema(list(map(handler.generate_schema, get_args(source)))))
    writer = core_schema.plain_serializer_function_ser_schema(lambda found: list(found.items()), return_schema=pairs)
    return core_schema.no_info_after_validator_function(dict, pairs, serialization=writer)


def _write_array(array: NDArray[Any]) -> str:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return b64encode(file.getvalue()).decode()


def _read_array(text: str) -> Any:
    return np.load(io.BytesIO(b64decode(text)), allow_pickle=False)


def _by_id(kind: type[Task | Field]) -> PlainValidator:
    def find(pk: int, info: ValidationInfo) -> Any:
        return cast(dict[Any, Any], info.context)[kind, pk]

    return PlainValidator(find)


# A cached value declares these where JSON has no form of its own. `Pairs` is a dict whose keys are not texts.
Pairs = Annotated[dict[K, V], GetPydanticSchema(_as_pairs)]
CachedArray = Annotated[NDArray[Any], PlainValidator(_read_array), PlainSerializer(_write_array)]
CachedTask = Annotated[Task, _by_id(Task), PlainSerializer(lambda task: task.pk)]
CachedField = Annotated[Field, _by_id(Field), PlainSerializer(lambda field: field.pk)]


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind, config=ConfigDict(ser_json_inf_nan="constants"))


def load(revision: Revision, key: str, kind: Any) -> Any:
    """The value saved under this key in the revision's generation, or None."""
    rows = {(type(row), row.pk): row for task in revision.tasks for row in (task, *task.field_list)}
    saved = get(revision, key)
    return saved and adapter(kind).validate_json(saved, context=rows)


def save(revision: Revision, key: str, kind: Any, value: Any) -> None:
    put(revision, key, adapter(kind).dump_json(value, warnings="error"))


def get(revision: Revision, key: str) -> bytes | None:
    if not settings.REDIS_URL:
        return cast(bytes | None, _saved.get(_name(revision, key)))
    with _redis() as redis:
        return cast(bytes | None, redis.get(_name(revision, key)))
    return None


def put(revision: Revision, key: str, value: bytes) -> None:
    if not settings.REDIS_URL:
        _saved.put(_name(revision, key), value, len(value))
    else:
        with _redis() as redis:
            redis.set(_name(revision, key), value, ex=_SAVED_SECONDS)
    if revision.was_reset():  # The erasure may have emptied the cache before this arrived.
        forget(revision.study)


def hold(revision: Revision, key: str, stamp: object, value: object, size: float = 1) -> None:
    """Keep a value in this process. Its size is in replies."""
    _held.put(_name(revision, key), _Held(revision, time.monotonic(), stamp, value), size)
    put(revision, _MAY_HOLD, b"1")
    _start_checking()


def held(revision: Revision, key: str, stamp: object) -> Any:
    """The value held under this key with an equal stamp, or None."""
    found = _held.get(_name(revision, key))
    return found.value if found and found.stamp == stamp else None


def forget(study: Study) -> None:
    """Other processes let go of what they hold within `_CHECK_SECONDS`."""
    prefix = f"results:{study.pk}:"
    for memory in (_saved, _held):
        memory.remove([name for name in memory.copy() if name.startswith(prefix)])
    if settings.REDIS_URL:
        with _redis() as redis:
            for name in redis.scan_iter(f"{prefix}*", 1000):
                redis.delete(name)


def is_reachable() -> bool:
    """Whether what a worker saves will be found."""
    if not settings.REDIS_URL:
        return True
    with _redis() as redis:
        return bool(redis.ping())
    return False


def release_outdated() -> None:
    """Let go of what has been held for long, and of what another process has told the cache to forget."""
    oldest = time.monotonic() - _HELD_SECONDS
    _held.remove([name for name, it in _held.copy().items() if it.since < oldest or not get(it.revision, _MAY_HOLD)])


@cache
def _start_checking() -> None:
    def check() -> None:
        while True:
            time.sleep(_CHECK_SECONDS)
            release_outdated()

    threading.Thread(target=check, name="results-cache", daemon=True).start()


def _name(revision: Revision, key: str) -> str:
    return f"results:{revision.study.pk}:{revision.generation}:{key}"


@contextmanager
def _redis() -> Iterator["Redis"]:
    """While Redis is away nothing is found, and everything is computed afresh."""
    from redis import RedisError

    try:
        yield _connection(settings.REDIS_URL)
    except RedisError as error:
        logger.warning("Results cannot be cached, because Redis does not answer: %s", error)


@cache
def _connection(url: str) -> "Redis":
    from redis import Redis

    return Redis.from_url(url, socket_connect_timeout=2, socket_timeout=10)


class _Held(NamedTuple):
    revision: Revision
    since: float
    stamp: object
    value: object


class Memory:
    """Values up to a total size. Those that were used least recently go first."""

    def __init__(self, capacity: float) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._entries: OrderedDict[str, tuple[Any, float]] = OrderedDict()

    def get(self, name: str) -> Any:
        with self._lock:
            if name not in self._entries:
                return None
            self._entries.move_to_end(name)
            return self._entries[name][0]

    def put(self, name: str, value: object, size: float) -> None:
        with self._lock:
            self._entries[name] = value, size
            self._entries.move_to_end(name)
            while len(self._entries) > 1 and sum(size for _, size in self._entries.values()) > self._capacity:
                self._entries.popitem(last=False)

    def copy(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, (value, _) in self._entries.items()}

    def remove(self, names: list[str]) -> None:
        with self._lock:
            for name in names:
                self._entries.pop(name, None)


_saved, _held = Memory(_MOST_BYTES), Memory(_MOST_HELD_REPLIES)

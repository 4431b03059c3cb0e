"""Which stored files a backup needs, and keeping them from deletion while it is made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.conf import settings
from filelock import FileLock, Timeout

from annotations.cases import storage
from annotations.cases.models import Attachment
from annotations.errors import Refusal
from evaluations.runs.models import Rendering

_WAIT_SECONDS = 5
_GLANCE_SECONDS = 0.2  # Outlasts another sweep's glance at the lock.
_MOST_NAMED = 3


def in_use() -> list[str]:
    attachments, renderings = Attachment.objects.values_list("pk"), Rendering.objects.values_list("sha256")
    return sorted(sha256 for (sha256,) in attachments.union(renderings))


def read_intact(sha256: str) -> bytes | None:
    try:
        content = storage.get(sha256)
    except storage.MissingFile:
        return None
    return content if storage.digest(content) == sha256 else None


def listed(hashes: Sequence[str]) -> str:
    more = f" and {len(hashes) - _MOST_NAMED:,} more" if len(hashes) > _MOST_NAMED else ""
    return ", ".join(map(storage.name_of, hashes[:_MOST_NAMED])) + more


@contextmanager
def holding() -> Iterator[None]:
    """Within this, erased cases' files stay in the store. The hold ends with the process, however that ends."""
    try:
        held = _lock().acquire(timeout=_WAIT_SECONDS)
    except Timeout:
        raise Refusal("Another backup is being made. Wait until it has finished.") from None
    with held:
        yield


def are_held() -> bool:
    try:
        with _lock().acquire(timeout=_GLANCE_SECONDS):
            return False
    except Timeout:
        return True


def _lock() -> FileLock:
    return FileLock(settings.HOME / "backup.lock")

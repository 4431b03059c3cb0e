"""The file store. A file is named by the SHA-256 of its content, so it is stored once and never changes."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, default_storage

from annotations.errors import Refusal, is_disk_full
from annotations.errors import StoreUnavailable as StoreUnavailable
from annotations.files import written_whole


class MissingFile(Refusal):
    pass


class WholeFileStorage(FileSystemStorage):
    """Writes under another name and renames, so that neither a crash nor a second writer leaves half a file."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File[Any]) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(path) as file:
            file.writelines(content.chunks())
        return name


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def put(content: bytes, *, afresh: bool = False) -> str:
    """`afresh` writes over a file of that name, which may be damaged."""
    sha256 = digest(content)
    with _reaching():
        if afresh or not default_storage.exists(name_of(sha256)):
            default_storage.save(name_of(sha256), ContentFile(content))
    return sha256


def get(sha256: str) -> bytes:
    with _reaching():
        try:
            with default_storage.open(name_of(sha256)) as file:
                content: bytes = file.read()
        except FileNotFoundError as error:
            raise MissingFile(
                f"The file {name_of(sha256)} is missing from the file store. Restore it from a backup."
            ) from error
    return content


def delete(sha256: str) -> None:
    with _reaching():
        default_storage.delete(name_of(sha256))


def name_of(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise StoreUnavailable(
                "The file store is full. Ask the site's administrator to make room, then try again."
            ) from error
        raise StoreUnavailable(
            f"The file store cannot be used ({error.strerror or error}). "
            "Ask the site's administrator to check its folder, then try again."
        ) from error

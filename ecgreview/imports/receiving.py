"""Receiving an upload from the browser, in as many requests as it takes."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import F

from annotations.accounts.models import User
from annotations.errors import Refusal, is_disk_full
from annotations.studies import audit
from annotations.studies.models import Study
from ecgreview.imports import limits
from ecgreview.imports.batches import discard
from ecgreview.imports.folders import BadArchive, is_archive, list_files, new_file, safe_name, unpack
from ecgreview.imports.models import Batch, uploads_folder

_INCOMPLETE = "Not all of the files arrived, or two have the same name. Check the names, and upload them again."


@dataclass(frozen=True)
class Piece:
    """A file, or the part of a large one that begins at `offset`."""

    name: str
    offset: int
    size: int
    chunks: Iterable[bytes]


def open_batch(study: Study, kind: str, actor: User, file_count: int, byte_count: int) -> Batch:
    """The counts are what is to come, so that too large an upload is refused before it is sent."""
    if not file_count:
        raise Refusal("Choose the files to import first.")
    limits.check_upload(file_count, byte_count)
    uploads_folder().mkdir(exist_ok=True)
    limits.check_room(uploads_folder(), byte_count)
    with transaction.atomic():
        batch = Batch.objects.create(study=study, kind=kind, actor=actor, has_upload=True)
        audit.record(study, actor, "import.opened", batch, kind=kind, files=file_count)
    batch.arriving.mkdir(parents=True)
    return batch


def receive_whole(study: Study, kind: str, actor: User, files: Sequence[UploadedFile[bytes]]) -> Batch:
    """An upload that comes in one request."""
    pieces = [Piece(file.name or "", 0, file.size or 0, file.chunks()) for file in files]
    counts = len(pieces), sum(piece.size for piece in pieces)
    batch = open_batch(study, kind, actor, *counts)
    with discarding_if_refused(batch, actor):
        receive(batch, pieces)
        complete(batch, *counts)
    return batch


def receive(batch: Batch, pieces: list[Piece]) -> None:
    """A piece may be sent again, if the browser never heard that it arrived."""
    if not batch.arriving.is_dir():
        raise Refusal("This upload has ended. Upload the files again.")
    size = sum(piece.size for piece in pieces)
    limits.check_upload(batch.file_count, batch.byte_count + size)
    limits.check_room(batch.arriving, size)
    new_files = new_bytes = 0
    for piece in pieces:
        name = safe_name(piece.name)
        path = batch.arriving / name
        if not path.is_file():
            new_file(batch.arriving, name)
            new_files += 1
        length = path.stat().st_size
        if not 0 <= piece.offset <= length:
            raise Refusal(_INCOMPLETE)
        with path.open("r+b") as file:
            file.seek(piece.offset)
            file.writelines(piece.chunks)
        new_bytes += path.stat().st_size - length
    Batch.objects.filter(pk=batch.pk).update(
        file_count=F("file_count") + new_files, byte_count=F("byte_count") + new_bytes
    )
    batch.refresh_from_db()


def complete(batch: Batch, file_count: int, byte_count: int) -> None:
    """Check that what was announced has arrived, and unpack its zips."""
    if batch.root.is_dir():
        return
    if (batch.file_count, batch.byte_count) != (file_count, byte_count) or not batch.arriving.is_dir():
        raise Refusal(_INCOMPLETE)
    names = list_files(batch.arriving)
    zips = [path for name in names if is_archive(path := batch.arriving / name)]
    for path in zips:
        # Several zips may hold the same names, so each then has a folder of its own.
        into = path.parent if len(zips) == 1 else path.with_name(f"{path.stem} (unpacked)")
        try:
            files, size = unpack(path, into, file_count, byte_count)
        except BadArchive:
            if len(names) == 1:
                raise
            continue  # It stays as it is, and has its own line in the report.
        file_count, byte_count = file_count + files, byte_count + size
        path.unlink()
    batch.arriving.rename(batch.root)
    Batch.objects.filter(pk=batch.pk).update(file_count=len(list_files(batch.root)))


@contextmanager
def discarding_if_refused(batch: Batch, actor: User) -> Iterator[None]:
    try:
        yield
    except Refusal:
        discard(batch, actor)
        raise
    except OSError as error:
        if not is_disk_full(error):
            raise
        shutil.rmtree(batch.folder, ignore_errors=True)  # First, since the database may need the room.
        discard(batch, actor)
        raise Refusal(limits.NO_ROOM) from None

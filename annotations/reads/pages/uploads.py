"""Reading the files that an author uploads. They are on disk only while this is done."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from annotations.ecg import files, limits
from annotations.errors import Refusal, is_disk_full
from annotations.reads.authoring import MOST_ATTACHMENTS


def read_uploads(uploads: Sequence["UploadedFile[Any]"], hints: files.Hints) -> list[files.Tracing]:
    """Every tracing and page in the files. If one of them cannot be read, none is taken."""
    if not uploads:
        raise Refusal("Choose an ECG file or a picture to add.")
    with TemporaryDirectory() as folder:
        paths = [_save(upload, Path(folder), n) for n, upload in enumerate(uploads)]
        consumed = {companion.resolve() for path in paths for companion in files.companions(path)}
        return [tracing for path in paths if path.resolve() not in consumed for tracing in _read(path, hints)]


def _save(upload: "UploadedFile[Any]", folder: Path, number: int) -> Path:
    limits.check_bytes(upload.size or 0)
    # A WFDB header finds its signal file by name, and a tablet gives every photo the same one.
    path = folder / str(upload.name)
    try:
        if path.exists():
            path = path.with_stem(f"{path.stem} ({number})")
        with path.open("xb") as file:
            file.writelines(upload.chunks())
    except OSError as error:
        if is_disk_full(error):
            raise
        raise Refusal(f"{upload.name} could not be received. Give it a short, plain name and try again.") from error
    return path


def _read(path: Path, hints: files.Hints) -> Iterator[files.Tracing]:
    try:
        parts = files.parts(path)
        if len(parts) > MOST_ATTACHMENTS:
            raise Refusal(f"It holds {len(parts):,} pages or tracings. Export only those of this case.")
        for part in parts:
            yield files.read(path, hints, part)
    except Refusal as refusal:
        raise Refusal(f"{path.name}: {refusal}") from refusal

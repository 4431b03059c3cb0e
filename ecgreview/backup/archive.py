"""The backup's file: a ZIP whose manifest has a checksum of each member, and whose comment has one of the whole.

    manifest.json          see `Manifest`
    secret-key             unless it was left out
    tables/LABEL.jsonl     one JSON array for each row
    files/AB/SHA256        as in the file store

Members are only ever read by name, never unpacked, so no name can lead anywhere on a disk.
"""

import glob
import hashlib
import io
import json
import os
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from filelock import FileLock, Timeout
from pydantic import AwareDatetime, BaseModel

from annotations.errors import Refusal
from annotations.files import written_whole
from ecgreview.backup import encryption

FORMAT = 1
KEY = "secret-key"
MANIFEST = "manifest.json"

_PARTS = re.compile(rf"{KEY}|tables/\w+\.\w+\.jsonl")
_FILE = re.compile(r"files/(?P<start>[0-9a-f]{2})/(?P=start)[0-9a-f]{62}")
# The comment is this, then the SHA-256 of every byte before that digest. No later format may change it.
_SEAL = b"ecgreview backup, sha256 "
_DIGITS = 64
_CHUNK = 2**20
_MARK = ".backup-lock"

Migration = tuple[str, str]
Progress = Callable[[int, int], None]


class TableHeader(BaseModel):
    columns: list[str]
    rows: int
    last_id: int | None
    """The highest id ever given. An erased row's id is still in the audit log, so it must not be given again."""


class Manifest(BaseModel):
    format: int = FORMAT
    id: UUID
    made_at: AwareDatetime
    release: str
    migrations: list[Migration]
    key_check: str
    tables: dict[str, TableHeader]
    lacking: list[str]
    """Files that were missing from the store, or damaged there."""
    checksums: dict[str, str] = {}


def table_member(label: str) -> str:
    return f"tables/{label}.jsonl"


def file_member(sha256: str) -> str:
    return f"files/{sha256[:2]}/{sha256}"


class Writer:
    def __init__(self, zipped: ZipFile) -> None:
        self._zip = zipped
        self.checksums: dict[str, str] = {}

    def add(self, name: str, content: bytes) -> None:
        """Not compressed, since signals and pictures already are."""
        self._zip.writestr(_entry(name, ZIP_STORED), content)
        self.checksums[name] = hashlib.sha256(content).hexdigest()

    def add_lines(self, name: str, lines: Iterable[bytes]) -> int:
        """Returns how many there were."""
        checksum, count = hashlib.sha256(), 0
        with self._zip.open(_entry(name, ZIP_DEFLATED), "w", force_zip64=True) as member:
            for line in lines:
                member.write(line)
                checksum.update(line)
                count += 1
        self.checksums[name] = checksum.hexdigest()
        return count

    def finish(self, manifest: BaseModel) -> None:
        complete = manifest.model_copy(update={"checksums": self.checksums})
        self._zip.writestr(_entry(MANIFEST, ZIP_DEFLATED), complete.model_dump_json(indent=1))


class _Sealer(io.RawIOBase):
    """Passes a ZIP on as it is written, but for the last digits of its comment, which `seal` fills in."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._checksum, self._end = file, hashlib.sha256(), b""

    def write(self, data: Any) -> int:
        pending = self._end + data
        passed, self._end = pending[:-_DIGITS], pending[-_DIGITS:]
        self._checksum.update(passed)
        self._file.write(passed)
        return len(data)

    def seal(self) -> None:
        self._file.write(self._checksum.hexdigest().encode())


@contextmanager
def writing(path: Path, replace: bool, passphrase: str | None = None) -> Iterator[Writer]:
    """The file appears whole or not at all, and only its owner can read it."""
    _require_free(path, replace)
    try:
        with _claimed(path), written_whole(path, 0o600) as file:
            with nullcontext(file) if passphrase is None else encryption.encrypting(file, passphrase) as stream:
                with ZipFile(sealer := _Sealer(stream), "w") as zipped:
                    zipped.comment = _SEAL + b"0" * _DIGITS
                    yield Writer(zipped)
                sealer.seal()
            _require_free(path, replace)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from error


class Archive:
    """A backup whose every byte has been checked."""

    def __init__(self, zipped: ZipFile, manifest: Manifest) -> None:
        self._zip, self.manifest = zipped, manifest
        self.files = [name.rpartition("/")[2] for name in manifest.checksums if name.startswith("files/")]
        self.secret_key = zipped.read(KEY).decode() if KEY in manifest.checksums else None

    def file(self, sha256: str) -> bytes:
        return self._zip.read(file_member(sha256))

    def lines(self, label: str) -> Iterator[bytes]:
        with self._zip.open(table_member(label)) as member:
            yield from member


class Damage(Exception):
    """What is wrong with a ZIP, as part of a sentence."""


@contextmanager
def opened(path: Path, ask_passphrase: Callable[[], str] = str) -> Iterator[Archive]:
    with encryption.decrypted(path, ask_passphrase()) if encryption.is_encrypted(path) else path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_SEAL) - _DIGITS))
        if not file.read().startswith(_SEAL):
            raise Refusal(f"{path} is not an ecgreview backup, or its end is missing or damaged.")
        try:
            if _checksum_of_whole(file) != file.read():
                raise Damage("its checksum is wrong")
            zipped = ZipFile(file)
            manifest = _read_manifest(zipped, path)
            check_members(zipped, manifest.checksums, map(table_member, manifest.tables), _PARTS.fullmatch)
        except (Damage, BadZipFile, EOFError, zlib.error) as error:
            raise Refusal(f"{path} is damaged: {str(error).rstrip('.')}. Use another copy of it.") from error
        with zipped:
            yield Archive(zipped, manifest)


def _read_manifest(zipped: ZipFile, path: Path) -> Manifest:
    try:
        said = json.loads(zipped.read(MANIFEST))
        if said["format"] > FORMAT:
            raise Refusal(
                f"{path} is in backup format {said['format']}, and this release reads up to {FORMAT}. "
                "Upgrade ecgreview, then restore it."
            )
        return Manifest.model_validate(said)
    except (KeyError, TypeError, ValueError) as error:
        raise Damage("its manifest is missing or cannot be read") from error


def check_members(
    zipped: ZipFile, checksums: Mapping[str, str], required: Iterable[str], is_part: Callable[[str], object]
) -> None:
    """Beside its manifest, the ZIP may hold only its format's parts, and stored files under their own hashes."""
    present = set(zipped.namelist())
    if len(present) < len(zipped.namelist()):
        raise Damage("two of its files have one name")
    members = sorted(present - {MANIFEST})
    for name in members:
        if name not in checksums or not (is_part(name) or _FILE.fullmatch(name)):
            raise Damage(f"{name[:80]!r} does not belong in it")
    if absent := {*checksums, *required} - present:
        raise Damage(f"{min(absent)[:80]!r} is missing from it")
    for name in members:
        with zipped.open(name) as member:
            checksum = checksum_of(member)
        if checksum != checksums[name] or not (is_part(name) or name == file_member(checksum)):
            raise Damage(f"the checksum of {name!r} is wrong")


def checksum_of(file: Any) -> str:
    """Of all that a binary file holds."""
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum_of_whole(file: IO[bytes]) -> bytes:
    """Leaves the file at the place where this is kept."""
    checksum, left = hashlib.sha256(), file.seek(-_DIGITS, os.SEEK_END)
    file.seek(0)
    while left and (chunk := file.read(min(left, _CHUNK))):
        checksum.update(chunk)
        left -= len(chunk)
    return checksum.hexdigest().encode()


def _entry(name: str, compression: int) -> ZipInfo:
    entry = ZipInfo(name, time.gmtime()[:6])
    entry.compress_type = compression
    return entry


def _require_free(path: Path, replace: bool) -> None:
    if path.exists() and not path.is_file():
        raise Refusal(f"{path} is not a file. Name one, such as ecgreview-backup.zip.")
    if path.exists() and not replace:
        raise Refusal(f"{path} exists already. Choose another name, or add --replace.")


@contextmanager
def _claimed(path: Path) -> Iterator[None]:
    """Clear the folder, and mark `path` as being written. A mark that no process holds is a killed backup's."""
    for mark in list(path.parent.glob(f".*{_MARK}")):
        with suppress(Timeout, PermissionError), _holding(path.with_name(mark.name[1 : -len(_MARK)])):
            pass
    try:
        with _holding(path):
            yield
    except Timeout:
        raise Refusal(f"Another backup is being written to {path}. Choose another name.") from None


@contextmanager
def _holding(path: Path) -> Iterator[None]:
    mark = path.with_name(f".{path.name}{_MARK}")
    mark.touch()  # FileLock would make a missing folder, which may be a mistyped one or an absent mount.
    held = FileLock(mark).acquire(timeout=0)
    try:
        with held:
            for partial in path.parent.glob(f".{glob.escape(path.name)}.????????.partial"):
                partial.unlink(missing_ok=True)
            yield
    finally:
        mark.unlink(missing_ok=True)

"""The zip of a shared study, which docs/reference/sharing.md describes.

One that arrives is untrusted. Its sizes are checked before anything is read, and its members are only ever read by
name, never unpacked, so no name can lead anywhere on a disk.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import IO, Any, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from django.utils import timezone
from pydantic import AwareDatetime, BaseModel, ValidationError

from annotations.cases import storage
from annotations.ecg.limits import MAX_FILE_BYTES, MB
from annotations.errors import Refusal
from annotations.studies.templates import parse_template, to_yaml
from annotations.tables.names import clean_json
from ecgreview.backup import files
from ecgreview.backup.archive import MANIFEST, Damage, Progress, Writer, check_members, file_member
from ecgreview.imports import limits
from ecgreview.sharing.card import write_card
from ecgreview.sharing.records import Additions, Sha256, SharedCase, SharedDocument, SharedStudy

KIND = "ecgreview study"
FORMAT = 1

_CARD, _DESIGN, _ADDITIONS = "CARD.md", "study.yaml", "additions.json"
_LIBRARY, _CASES = "library.jsonl", "cases.jsonl"
_LARGEST = {
    MANIFEST: 80 * MB,
    _CARD: 16 * MB,
    _DESIGN: 4 * MB,
    _ADDITIONS: 16 * MB,
    _LIBRARY: 256 * MB,
    _CASES: 512 * MB,
}
_LONGEST_LINE = 32 * MB
_ENCRYPTED = 0x1

_Model = TypeVar("_Model", bound=BaseModel)


class StudyManifest(BaseModel):
    kind: str = KIND
    format: int = FORMAT
    release: str
    made_at: AwareDatetime
    counts: dict[str, int]
    checksums: dict[str, Sha256] = {}


def write(shared: SharedStudy, file: IO[bytes], n_findings: int, progress: Progress) -> None:
    manifest = StudyManifest(release=version("ecgreview"), made_at=timezone.now(), counts=shared.counts)
    with ZipFile(file, "w") as zipped:
        writer = Writer(zipped)
        writer.add_lines(_DESIGN, [to_yaml(shared.design).encode()])
        writer.add_lines(_ADDITIONS, [shared.additions.model_dump_json(indent=1).encode()])
        for name, records in ((_LIBRARY, shared.library), (_CASES, shared.cases)):
            writer.add_lines(name, map(_line, records))
        for done, sha256 in enumerate(hashes := shared.files, start=1):
            if (content := files.read_intact(sha256)) is None:
                raise Refusal(
                    f"Nothing was exported, because the file {storage.name_of(sha256)} is missing from the store or "
                    "damaged. If a case was erased or masked just now, try again. Otherwise restore it from a backup."
                )
            writer.add(file_member(sha256), content)
            progress(done, len(hashes))
        origin = f"ecgreview {manifest.release}, in format {FORMAT}"
        writer.add(_CARD, write_card(shared, origin, manifest.made_at, n_findings, writer.checksums).encode())
        writer.finish(manifest)
        _check_sizes(zipped, "The study")  # Better said here than at the other hospital.


def _line(record: BaseModel) -> bytes:
    line = record.model_dump_json(exclude_defaults=True).encode() + b"\n"
    if len(line) > _LONGEST_LINE:
        raise Refusal(f"A case or a document has more than {_LONGEST_LINE // MB} MB of text, so it cannot be exported.")
    return line


@contextmanager
def opened(file: IO[bytes], name: str) -> Iterator[tuple[SharedStudy, Callable[[str], bytes]]]:
    """The study, with every checksum verified, and the function that gives an attachment's bytes by its hash."""
    try:
        zipped = ZipFile(file)
    except (BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise Refusal(f"{name} is not a zip, or is damaged or incomplete. Ask for another copy.") from error
    with zipped:
        if MANIFEST not in zipped.namelist():
            raise _foreign(name)
        _check_sizes(zipped, name)
        try:
            manifest = _read_manifest(zipped, name)
            check_members(zipped, manifest.checksums, _LARGEST, _LARGEST.get)
            shared = _read_study(zipped, manifest)
        except (Damage, BadZipFile, EOFError, NotImplementedError, ValueError, OSError, zlib.error) as error:
            cause = str(error).rstrip(".") or "a part of it ends early"
            raise Refusal(f"{name} is damaged or was changed: {cause}. Ask for another copy.") from error
        yield shared, lambda sha256: _read(zipped, file_member(sha256))


def _foreign(name: str) -> Refusal:
    return Refusal(
        f"{name} is not an exported study. A zip of ECGs is imported into a study, and a backup is restored."
    )


def _check_sizes(zipped: ZipFile, name: str) -> None:
    """`zipfile` gives no more of a member than the size that it declares."""
    members = zipped.infolist()
    unpacked, packed = sum(each.file_size for each in members), zipped.start_dir
    if len(members) > limits.MAX_FILES or unpacked > limits.MAX_BYTES:
        raise Refusal(
            f"{name} is too large: the limit is {limits.MAX_FILES:,} files and {limits.MAX_BYTES // limits.GB} GB."
        )
    if unpacked > max(16 * MB, limits.MAX_EXPANSION * packed):
        raise Refusal(f"{name} is too large: it would unpack to more than {limits.MAX_EXPANSION} times its size.")
    for member in members:
        if member.file_size > (most := _LARGEST.get(member.filename, MAX_FILE_BYTES)):
            raise Refusal(f"{name} is too large: {member.filename[:80]!r} is over the limit of {most // MB} MB.")
        if member.flag_bits & _ENCRYPTED or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise Refusal(f"{name} has a password or an unusual compression. Use the zip as it was exported.")


def _read_manifest(zipped: ZipFile, name: str) -> StudyManifest:
    said = _parse(_read(zipped, MANIFEST), MANIFEST)
    if not isinstance(said, dict) or said.get("kind") != KIND:
        raise _foreign(name)
    if not isinstance(number := said.get("format"), int) or number < 1:
        raise Damage("its manifest names no format")
    if number > FORMAT:
        raise Refusal(
            f"{name} is in study format {number}, and this release reads up to {FORMAT}. Upgrade ecgreview first."
        )
    return _validate(StudyManifest, said, MANIFEST)


def _read_study(zipped: ZipFile, manifest: StudyManifest) -> SharedStudy:
    try:
        shared = SharedStudy(
            parse_template(_read(zipped, _DESIGN), _DESIGN),
            _validate(Additions, _parse(_read(zipped, _ADDITIONS), _ADDITIONS), _ADDITIONS),
            list(_lines(zipped, _LIBRARY, SharedDocument)),
            list(_lines(zipped, _CASES, SharedCase)),
        )
        shared.check()
    except Refusal as refusal:
        raise Damage(str(refusal)) from refusal
    if set(map(file_member, shared.files)) != manifest.checksums.keys() - _LARGEST.keys():
        raise Damage("its ECGs and pictures are not those that its cases name")
    if any(shared.counts.get(part) != count for part, count in manifest.counts.items()):
        raise Damage("it does not hold what its manifest counts")
    return shared


def _lines(zipped: ZipFile, name: str, model: type[_Model]) -> Iterator[_Model]:
    with zipped.open(name) as member:
        for number, line in enumerate(iter(lambda: member.readline(_LONGEST_LINE + 1), b""), start=1):
            place = f"line {number} of {name}"
            if len(line) > _LONGEST_LINE:
                raise Damage(f"{place} is over the limit of {_LONGEST_LINE // MB} MB")
            yield _validate(model, _parse(line, place), place)


def _parse(content: bytes, place: str) -> Any:
    try:
        parsed = json.loads(content)
        json.dumps(parsed, allow_nan=False)  # No database stores NaN or an infinity as JSON.
        return clean_json(parsed)
    except (ValueError, RecursionError) as error:
        raise Damage(f"{place} is not valid JSON") from error


def _validate(model: type[_Model], parsed: Any, place: str) -> _Model:
    try:
        return model.model_validate(parsed)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Damage(f"{place}, {' > '.join(map(str, fault['loc']))[:200]!r}: {fault['msg']}") from error


def _read(zipped: ZipFile, name: str) -> bytes:
    """One `read()` would first inflate up to a gigabyte of a member that understates its size."""
    with zipped.open(name) as member:
        return b"".join(iter(lambda: member.read(MB), b""))

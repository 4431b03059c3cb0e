"""Finding a benchmark's tables and question files among an upload's, whatever they are called."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from annotations.errors import Refusal
from annotations.tables.encoding import detect_encoding
from annotations.tables.names import fold
from annotations.tables.reader import Table, read_table
from annotations.tables.records import JsonRecord, is_json, json_records
from ecgreview.imports.entries import Upload

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_HEAD_BYTES = 32 * 1024
_NOT_IN_WORDS = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_ID_KEYS = ("id", "No", "question_id")


def tables_with(upload: Upload, *columns: str) -> Iterator[tuple[str, Table]]:
    """The tables that have all these columns. One with a `case_id` is the lead's own, and no benchmark's."""
    for name in upload.files:
        if name.lower().endswith(".xlsx") or _mentions(upload, name, columns):
            try:
                table = read_table(upload.path(name), columns)
            except Refusal:  # Whoever reads the upload's other files reports it.
                continue
            if all(map(table.has, columns)) and not table.has("case_id"):
                yield name, table


def files_with(upload: Upload, *keys: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The JSON and JSON Lines files that mention all these keys, each with its first object."""
    for name in upload.files:
        if _mentions(upload, name, keys):
            first = next((record for record in objects(upload, name) if not record.fault), None)
            if first and fold("case_id") not in first.values:
                yield name, first.values


def objects(upload: Upload, name: str) -> Iterator[JsonRecord]:
    """A file's objects, with their keys folded. There are none if it is not JSON."""
    path = upload.path(name)
    try:
        encoding = detect_encoding(path)
        if is_json(path, encoding):
            for record in json_records(path, encoding, _ID_KEYS):
                yield replace(record, values=folded(record.values))
    except Refusal as refusal:
        raise Refusal(f"{name}: {refusal}") from None


def folded(values: Mapping[str, Any]) -> dict[str, Any]:
    return {fold(key): value for key, value in values.items()}


def beside(name: str, other: str) -> str:
    """The name of the file at the path `other` from the folder of `name`."""
    return (PurePosixPath(name).parent / other).as_posix()


def _mentions(upload: Upload, name: str, words: tuple[str, ...]) -> bool:
    """A quick look at the bytes, so that thousands of signal files are not parsed as tables."""
    if not name.lower().endswith(_TEXT_SUFFIXES):
        return False
    with suppress(OSError, Refusal):
        head = _head(upload.path(name))
        return all(fold(word).encode() in head for word in words)
    return False


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).lower().translate(None, _NOT_IN_WORDS)

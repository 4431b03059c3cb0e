"""What public data sets have in common: finding their files in an upload by their content, and reading them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from annotations.cases.models import Item
from annotations.ecg.patients import Patient
from annotations.errors import Refusal
from annotations.studies.definitions import TaskDefinition
from annotations.tables.encoding import detect_encoding
from annotations.tables.names import fold
from annotations.tables.reader import Row, Table, read_table
from annotations.tables.records import JsonRecord, is_json, json_records
from ecgreview.imports.benchmarks.tasks import definition
from ecgreview.imports.cells import FLAGS, flag, whole_number
from ecgreview.imports.entries import Entry, Source, Upload, ignored

_DOCUMENTATION = re.compile(r"(licen[cs]e|readme|sha256sums).*|records|index\.html", re.IGNORECASE)

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_HEAD_BYTES = 32 * 1024
_NOT_IN_WORDS = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())
_ID_KEYS = ("id", "No", "question_id")


@dataclass(frozen=True)
class DataSet:
    """`label_sets` are the values of `Task.benchmark` that it fills, and `serves` those that only need its cases.

    Whichever of its `files` no entry accounts for are reported as ignored, with `rest` as the reason.
    """

    title: str
    label_sets: Sequence[str]
    entries: Source
    files: Sequence[str] = ()
    rest: str = ""
    serves: Sequence[str] = ()
    verbatim: bool = False


@dataclass(frozen=True)
class Benchmark:
    """The data sets of one upload, in the order they are imported."""

    data_sets: Sequence[DataSet]

    @property
    def title(self) -> str:
        return ", ".join(dict.fromkeys(data_set.title for data_set in self.data_sets))

    @property
    def offered_tasks(self) -> list[TaskDefinition]:
        names = dict.fromkeys(name for data_set in self.data_sets for name in data_set.label_sets)
        return [definition(name) for name in names]

    def entries(self, upload: Upload) -> Iterator[Entry]:
        left = set(upload.files)
        for data_set in self.data_sets:
            for entry in _entries(data_set, upload):
                left.difference_update(entry.files)
                yield entry
        for data_set in self.data_sets:
            if rest := [name for name in data_set.files if name in left]:
                left.difference_update(rest)
                yield ignored(_counted(rest), data_set.rest, rest)
        if rest := sorted(name for name in left if _DOCUMENTATION.fullmatch(PurePosixPath(name).name)):
            yield ignored(_counted(rest), "Licences, checksums and lists of files hold no cases.", rest)


def _entries(data_set: DataSet, upload: Upload) -> Iterator[Entry]:
    taken = {task.benchmark for task in upload.tasks.values()}
    if upload.options.tasks and taken.isdisjoint(("", *data_set.label_sets, *data_set.serves)):
        yield ignored(data_set.title, "None of the chosen tasks takes its cases.", data_set.files)
        return
    if taken.isdisjoint(data_set.label_sets) and not upload.options.tasks:
        upload.warn(
            f"No task of this study takes the labels of {data_set.title}, so they are left out. To have them as "
            f"references, choose one of these tasks when importing: {', '.join(data_set.label_sets)}."
        )
    for task in upload.tasks.values():
        others = Item.objects.filter(task=task, verbatim=not data_set.verbatim)
        if task.benchmark in data_set.label_sets and others.exists():
            upload.warn(
                f"The task “{task.name}” will hold both ECGBench's questions and cases from their source, and its "
                "scores will mix the two. Use a study for each to keep them apart."
            )
    yield from data_set.entries(upload)


def _counted(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"


def record_id(row: Row, column: str) -> int:
    number = whole_number(row, column)
    if number is None:
        raise row.refuse(column, "it is blank.")
    return number


def required_flag(row: Row, column: str) -> bool:
    if (value := flag(row, column)) is None:
        raise row.refuse(column, "it is blank. Write 1 or 0.")
    return value


def stated_sex(row: Row, column: str, if_true: str) -> str:
    """From a flag, or as it is spelt."""
    value = FLAGS.get(row[column].lower())
    if value is None:
        return row[column]
    return if_true if value else {"male": "female", "female": "male"}[if_true]


def age_and_sex(row: Row, sex: str) -> dict[str, str | float]:
    return Patient(age=row.decimal("age"), sex=sex).metadata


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
    with suppress(OSError, Refusal), upload.path(name).open("rb") as file:
        head = file.read(_HEAD_BYTES).lower().translate(None, _NOT_IN_WORDS)
        return all(fold(word).encode() in head for word in words)
    return False

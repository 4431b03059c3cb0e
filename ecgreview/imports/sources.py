"""Which source reads which of an upload's files."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from annotations.errors import Refusal
from ecgreview.imports import case_table, loose_files
from ecgreview.imports.benchmarks import Benchmark, predictions, recognise
from ecgreview.imports.entries import Entry, MissingOption, Upload, ignored, rejected
from ecgreview.imports.models import Batch
from ecgreview.imports.tables.grades import GradeTable
from ecgreview.imports.tables.reads import ReadTable, ReferenceTable
from ecgreview.imports.tables.responses import ResponseTable
from ecgreview.imports.tables.table import RecordTable

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl"}
_TABLES: dict[str, Callable[[Upload], RecordTable[Any]]] = {
    "references": ReferenceTable,
    "reads": ReadTable,
    "responses": ResponseTable,
    "grades": GradeTable,
}


def entries_of(kind: str, upload: Upload) -> Iterator[Entry]:
    return _cases(upload) if kind == Batch.Kind.CASES else _tables(kind, upload)


def benchmark_in(kind: str, upload: Upload) -> Benchmark | None:
    if kind != Batch.Kind.CASES:
        return None
    left = set(upload.files)
    with suppress(Refusal):  # The import will meet it too.
        deque(_removing_used(left, _case_tables(upload)), maxlen=0)
    return recognise(replace(upload, files=sorted(left)))


def _cases(upload: Upload) -> Iterator[Entry]:
    """Tables of cases have first pick of the files, and a benchmark has second. The rest are loose."""
    left = set(upload.files)
    yield from _removing_used(left, _case_tables(upload))
    rest = replace(upload, files=sorted(left))
    if benchmark := recognise(rest):
        yield from _removing_used(left, benchmark.entries(rest))
    yield from loose_files.entries(upload, sorted(left))


def _case_tables(upload: Upload) -> Iterator[Entry]:
    return (entry for name in upload.files for entry in case_table.entries(upload, name))


def _removing_used(left: set[str], entries: Iterator[Entry]) -> Iterator[Entry]:
    for entry in entries:
        left.difference_update(entry.files)
        yield entry


def _table(kind: str, upload: Upload) -> Iterator[Entry]:
    dialect = predictions.recognise(upload) if kind == Batch.Kind.RESPONSES else None
    return dialect(upload) if dialect else _TABLES[kind](upload).entries()


def _tables(kind: str, upload: Upload) -> Iterator[Entry]:
    if len(upload.files) == 1:
        yield from _table(kind, upload)
        return
    for name in upload.files:
        try:
            for entry in _table(kind, replace(upload, files=[name])):
                yield replace(entry, origin=f"{name}: {entry.origin}")
        except MissingOption:
            raise
        except Refusal as refusal:
            verdict = rejected if PurePosixPath(name).suffix.lower() in _TABLE_SUFFIXES else ignored
            yield verdict(name, str(refusal), [name])

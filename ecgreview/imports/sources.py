"""Which source reads which of an upload's files."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from annotations.errors import Refusal
from annotations.tables.names import fold
from ecgreview.imports import loose_files
from ecgreview.imports.benchmarks import predictions, recognise
from ecgreview.imports.benchmarks.benchmark import Benchmark
from ecgreview.imports.cells import quoted
from ecgreview.imports.entries import Entry, MissingOption, Upload, ignored, rejected
from ecgreview.imports.finding import TableFinder
from ecgreview.imports.folders import check_archive
from ecgreview.imports.mapping import NOT_CHOSEN, ColumnMapping, TableSource, check_columns_found, sources_in
from ecgreview.imports.models import Batch
from ecgreview.imports.tables.grades import GradeTable
from ecgreview.imports.tables.reads import ReadTable, ReferenceTable
from ecgreview.imports.tables.responses import ResponseTable
from ecgreview.imports.tables.table import RecordTable

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl", ".zip"}
_TABLES: dict[str, Callable[[Upload, ColumnMapping], RecordTable[Any]]] = {
    "references": ReferenceTable,
    "reads": ReadTable,
    "responses": ResponseTable,
    "grades": GradeTable,
}


def entries_of(kind: str, upload: Upload) -> Iterator[Entry]:
    yield from _cases(upload) if kind == Batch.Kind.CASES else _tables(kind, upload)
    check_columns_found(upload)


def benchmark_in(kind: str, upload: Upload) -> Benchmark | None:
    if kind != Batch.Kind.CASES:
        return None
    left = set(upload.files)
    with suppress(Refusal):  # The import will meet it too.
        deque(_removing_used(left, TableFinder(upload).entries()), maxlen=0)
    return recognise(replace(upload, files=sorted(left)))


def _cases(upload: Upload) -> Iterator[Entry]:
    """Tables of cases have first pick of the files, and a benchmark has second. The rest are loose."""
    left = set(upload.files)
    yield from _removing_used(left, TableFinder(upload).entries())
    rest = replace(upload, files=sorted(left))
    if benchmark := recognise(rest):
        yield from _removing_used(left, benchmark.entries(rest))
    yield from loose_files.entries(upload, sorted(left))


def _removing_used(left: set[str], entries: Iterator[Entry]) -> Iterator[Entry]:
    for entry in entries:
        left.difference_update(entry.files)
        yield entry


def _tables(kind: str, upload: Upload) -> Iterator[Entry]:
    if len(upload.files) == 1:
        yield from _file(kind, upload, "")
        return
    for name in upload.files:
        try:
            if name.lower().endswith(".zip"):
                check_archive(upload.path(name))
            yield from _file(kind, replace(upload, files=[name]), f"{name}: ")
        except MissingOption:
            raise
        except Refusal as refusal:
            verdict = rejected if PurePosixPath(name).suffix.lower() in _TABLE_SUFFIXES else ignored
            yield verdict(name, str(refusal), [name])


def _file(kind: str, upload: Upload, prefix: str) -> Iterator[Entry]:
    if kind == Batch.Kind.RESPONSES and (dialect := predictions.recognise(upload)):
        yield from _prefixed(prefix, dialect(upload))
        return
    mappings = {}
    for source in sources_in(upload, upload.files[0]):
        try:
            mappings[source] = mapping = ColumnMapping(upload, source)
            mapping.guess("case_id", mapping.named())
        except Refusal as refusal:
            if not source.sheet or source.is_chosen(upload):
                raise
            yield ignored(source.label, f"It cannot be read as a table. {refusal}", upload.files)
    wanted = _wanted(kind, upload, mappings)
    for source, mapping in mappings.items():
        if source in wanted:
            table = _TABLES[kind](upload, mapping)
            yield from _prefixed(f"{source.label}: " if source.sheet else prefix, table.entries())
        else:
            reason = NOT_CHOSEN if mapping.column_of("case_id") else mapping.why_no_ids()
            mapping.report(reason=reason)
            yield ignored(source.label, reason, upload.files)


def _wanted(kind: str, upload: Upload, mappings: dict[TableSource, ColumnMapping]) -> list[TableSource]:
    """Reads and references have the same columns, so of several sheets only one that is named for the kind is taken."""
    left = [source for source in mappings if source.is_chosen(upload) is not False]
    if chosen := [source for source in left if source.is_chosen(upload) or not source.sheet]:
        return chosen
    stated = [source for source in left if mappings[source].table.has("case_id")]
    fitting = stated or [source for source in left if mappings[source].column_of("case_id")]
    if named := [source for source in fitting if fold(source.sheet) in (kind, kind.removesuffix("s"))]:
        return named
    if len(fitting) > 1:
        for source in left:
            mappings[source].report(reason=NOT_CHOSEN)
        listed = ", ".join(quoted(source.sheet) for source in fitting)
        raise MissingOption(
            "sheet",
            f"The workbook has several tables: {listed}. Choose those of {kind}, in the preview or with --sheet.",
        )
    return fitting


def _prefixed(prefix: str, entries: Iterator[Entry]) -> Iterator[Entry]:
    return (replace(entry, origin=prefix + entry.origin) for entry in entries) if prefix else entries

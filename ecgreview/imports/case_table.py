"""Cases from a table. Each row is a case, or one more item of a case."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from annotations.ecg import files
from annotations.ecg.files import MissingHints, Tracing
from annotations.errors import Refusal
from annotations.studies.models import Field, Task
from annotations.tables.names import fold
from annotations.tables.reader import Row, read_table
from ecgreview.imports.benchmarks import recognise
from ecgreview.imports.case_columns import MEANINGS, is_identifier, metadata_name, metadata_value, texts, truth
from ecgreview.imports.case_writer import needs_options
from ecgreview.imports.drafts import CaseDraft, ItemDraft
from ecgreview.imports.entries import Entry, Ignored, Upload, rejected
from ecgreview.imports.loose import companions_of, read_parts

_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson"}
_ANSWER_COLUMNS = ("reader", "grader", "model", "key_points")
_EXPORT_COLUMNS = ("task", "verbatim", "attachments")
_MOST_LETTERS = 26
_HEAD_BYTES = 64_000


def entries(upload: Upload, name: str) -> Iterator[Entry]:
    """The rows of this file if it is a table of cases, and nothing if it is something else."""
    if not _may_be_table(upload, name):
        return
    alone = len(upload.files) == 1
    try:
        table = CaseTable(upload, name)
    except Refusal as refusal:
        if alone and not recognise(upload):
            raise
        if not alone and _names_case_id(upload.path(name)):
            yield rejected(name, str(refusal), [name])
        return
    if alone or not table.holds_answers:
        yield from table.entries(prefix="" if alone else f"{name}: ")


def _may_be_table(upload: Upload, name: str) -> bool:
    """A quick look, because a folder may hold thousands of other tables, such as signals or a benchmark's."""
    alone = len(upload.files) == 1
    suffix = PurePosixPath(name).suffix.lower()
    with suppress(Refusal, OSError):  # It is then reported with the loose files.
        if (suffix in _SUFFIXES or (alone and not suffix)) and (path := upload.path(name)).is_file():
            return (alone or suffix == ".xlsx" or _names_case_id(path)) and not files.identify(path)
    return False


def _names_case_id(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # As in UTF-16.
    return bool(re.search(rb"(?im)(^|[,;|\t\"'\x80-\xff]) *case[\W_]{0,3}id *[,;|\t\"'\r\n]", head))


class CaseTable:
    def __init__(self, upload: Upload, name: str) -> None:
        self._upload = upload
        self._name = name
        self._table = read_table(upload.path(name), ["case_id"])
        self._metadata: dict[str, str] = {}

    @property
    def holds_answers(self) -> bool:
        """Whether it is rather a table of references, reads, responses or grades, lying in the same folder."""
        fields = (field.slug for task in self._all_tasks for field in task.field_list)
        return not self._table.has("file") and any(map(self._table.has, (*_ANSWER_COLUMNS, *fields)))

    def entries(self, prefix: str) -> Iterator[Entry]:
        self._map_columns()
        for row in self._table:
            used = [self._name, *self._files_used(row)]
            yield Entry(f"{prefix}Row {row.number}", partial(self._draft, row), used, row["case_id"])

    def _map_columns(self) -> None:
        upload = self._upload
        known = {fold(column): meaning for column, meaning in MEANINGS.items()}
        for column in filter(fold, self._table.columns):
            if fold(column) in known:
                upload.columns[column] = known[fold(column)]
            elif is_identifier(column):
                upload.columns[column] = "Left out: it identifies the patient"
                upload.warn(f"The column “{column}” was left out, because it identifies the patient.")
            else:
                self._metadata[column] = metadata_name(column, upload.study.shown_metadata)
                upload.columns[column] = f"Metadata: {self._metadata[column]}"
        for warning in self._table.warnings:
            upload.warn(warning)
        if self._table.has("attachments") and not self._table.has("file"):
            upload.warn("An exported table holds no ECGs or pictures. To bring them, add a column named file.")

    def _draft(self, row: Row) -> CaseDraft:
        if row.fault:
            raise Refusal(row.fault)
        if not row["case_id"]:
            raise row.refuse("case_id", "it is blank. Give the case an id.")
        return CaseDraft(
            row["case_id"],
            items=self._items(row),
            general_items=False,
            patient_id=row["patient_id"],
            context=row["context"],
            metadata={name: metadata_value(row, column) for column, name in self._metadata.items()},
            exclusion=row["exclusion"],
            simulated=truth(row, "simulated"),
            tracings=[tracing for written in self._file_cells(row) for tracing in self._tracings(row, written)],
        )

    def _items(self, row: Row) -> list[ItemDraft]:
        options = texts(row, "options", "|;")
        if len(options) == 1 or len(set(map(fold, options))) < len(options):
            raise row.refuse("options", "it needs two or more options that differ, separated by ; or |.")
        tasks = self._tasks(row, bool(options))
        choosers = {task: first for task in tasks if (first := _first_with_options(task))}
        if options and not choosers:
            raise row.refuse("options", "the task has no field with options. Leave it blank, or name another task.")
        if len(options) > _MOST_LETTERS and any(field.lettered for field in choosers.values()):
            raise row.refuse("options", f"a lettered question has at most {_MOST_LETTERS} options.")
        return [
            ItemDraft(
                task.slug,
                key=row["item_id"],
                question=row["question"],
                verbatim=truth(row, "verbatim"),
                context=row["item_context"],
                options=options if task in choosers else (),
                turns=texts(row, "turns"),
            )
            for task in tasks
        ]

    def _tasks(self, row: Row, has_options: bool) -> list[Task]:
        chosen = self._upload.tasks
        if not row["task"]:
            if all(map(self._table.has, _EXPORT_COLUMNS)) and not row["verbatim"] and not self._upload.options.tasks:
                return []  # That is how an export writes a case without items.
            return [
                task
                for task in chosen.values()
                if (self._upload.options.tasks or not task.benchmark) and (has_options or not needs_options(task))
            ]
        named = [task for task in self._all_tasks if task.slug == row["task"]] or [
            task for task in self._all_tasks if fold(row["task"]) in (fold(task.slug), fold(task.name))
        ]
        if len(named) != 1:
            slugs = ", ".join(task.slug for task in self._all_tasks)
            raise row.refuse("task", f"the study has no task “{row['task'][:60]}”. Its tasks are: {slugs}.")
        if named[0].slug not in chosen:
            raise Ignored(f"Its task, {named[0].slug}, is not among those chosen.")
        return [chosen[named[0].slug]]

    @cached_property
    def _all_tasks(self) -> list[Task]:
        return list(self._upload.study.tasks.prefetch_related("fields"))

    def _file_cells(self, row: Row) -> list[str]:
        return list(filter(None, map(str.strip, re.split(r"[;\n]", row["file"]))))

    def _files_used(self, row: Row) -> Iterator[str]:
        for written in self._file_cells(row):
            with suppress(Refusal):
                path, _ = self._locate(written)
                yield self._upload.name(path)
                yield from companions_of(self._upload, path)

    def _tracings(self, row: Row, written: str) -> list[Tracing]:
        try:
            path, part = self._locate(written)
            parts = [part] if part else files.parts(path)
            if len(parts) > 1 and not ((found := files.identify(path)) and found.has_pages):
                raise Refusal(f"The file holds {len(parts):,} ECGs; name one, as in {written}#{parts[0]}.")
            return read_parts(self._upload, path, parts)
        except MissingHints:
            raise
        except Refusal as refusal:
            raise row.refuse("file", f"{written}: {refusal}") from None

    def _locate(self, written: str) -> tuple[Path, str]:
        """The file that a cell names, and the page or tracing after any #. Any name of a WFDB record will do."""
        folder = "" if PureWindowsPath(written).anchor else posixpath.dirname(self._name)
        name, _, part = written.rpartition("#")
        header = re.sub(r"(?i)(\.dat|\.mat)?$", ".hea", written, count=1)
        guesses = [(header, "")] if written.lower().endswith((".dat", ".mat")) else []
        for guess, its_part in (*guesses, (written, ""), (header, ""), (name or written, part)):
            path = self._upload.path(posixpath.join(folder, guess))
            with suppress(OSError):  # A cell may hold anything, such as a text too long for a file name.
                if path.is_file():
                    return path, its_part
        raise Refusal("There is no such file. Give its path from the table's folder, and import them together.")


def _first_with_options(task: Task) -> Field | None:
    return next((field for field in task.field_list if field.has_options), None)

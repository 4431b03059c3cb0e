"""Cases from a table. Each row is a case, or one more item of a case."""

import json
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from annotations.ecg import files
from annotations.ecg.files import MissingHints, Tracing
from annotations.ecg.patients import OLDEST_AGE, Patient
from annotations.errors import Refusal
from annotations.studies.models import Field, Task
from annotations.tables.cells import as_text
from annotations.tables.names import clean, fold
from annotations.tables.reader import Row, read_table
from ecgreview.imports.benchmarks import recognise
from ecgreview.imports.cases import CaseDraft, ItemDraft, needs_options
from ecgreview.imports.cells import flag
from ecgreview.imports.entries import Entry, Ignored, Upload, rejected
from ecgreview.imports.loose_files import companions_of, read_parts

_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson"}
_ANSWER_COLUMNS = ("reader", "grader", "model", "key_points")
_EXPORT_COLUMNS = ("task", "verbatim", "attachments")
_MOST_LETTERS = 26
_HEAD_BYTES = 64_000

MEANINGS = {
    "case_id": "Case id",
    "patient_id": "Patient, kept as a pseudonym",
    "file": "ECG or picture files",
    "context": "Clinical context",
    "task": "Task",
    "item_id": "Item id",
    "question": "Question",
    "verbatim": "Whether the question is sent word for word",
    "item_context": "The item's own context",
    "options": "The item's options",
    "turns": "Follow-up questions",
    "exclusion": "Why the case is excluded",
    "simulated": "Whether the study is simulated",
    "attachments": "Left out: hashes of files, from an export",
}

_PERSON = "(?:patient|pat|pt|subject|participant)?'?s?"
_IDENTIFIER = re.compile(
    rf"{_PERSON}(?:(?:first|last|full|family|given|middle|maiden|sur|fore|vor|nach)?names?|initials|"
    r"dob|dateofbirth|birthda(?:te|y)|geburtsdatum|(?:home|street|e-?mail)?address|street|e-?mail|"
    r"(?:post(?:al)?|zip)code|zip|(?:tele|mobile|cell)?phone(?:number|no)?|mobile|ssn|mrn|"
    r"(?:mrn|medicalrecord|hospital|nhs|socialsecurity|insurance|accession|passport|chart)(?:number|no|nr|#))|"
    r"patient(?:en)?(?:name|number|no|nr|nummer)?|nationalid|accession|"
    r"(?:患者|病人)?(?:姓名|出生日期|身份证号?|住院号|门诊号|病历号|电话|地址)"
)
# Plain, with thousands marked, or with an exponent. Not 007, ward 2E1, or an id too long for a float.
_NUMBER = re.compile(
    r"[-−]?(?:(?:0|[1-9]\d{0,14})(?:[.,]\d+)?|[1-9]\d{0,2}(?:([,.' ])\d{3})(?:\1\d{3}){0,3}(?:(?!\1)[.,]\d+)?|"
    r"\d(?:[.,]\d+)?[eE][-+]\d\d?)"
)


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
            simulated=bool(flag(row, "simulated")),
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
                verbatim=bool(flag(row, "verbatim")),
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


def is_identifier(column: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(fold(re.sub(r"\(.*\)|\.", "", column))))


def metadata_name(column: str, usual: Collection[str]) -> str:
    """`Heart Rate` and `HeartRate` as `heart_rate`, unless the study spells it in a `usual` way."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=\w)-(?=\w)", " ", column).replace("_", " ").lower().split()
    return next((name for name in usual if fold(name) == fold(column)), "_".join(words))


def metadata_value(row: Row, column: str) -> object:
    """Numbers as numbers, so that 1,5 and 1.5 agree. Age and sex are as they would be from an ECG's own file."""
    text = row[column]
    if _NUMBER.fullmatch(unicodedata.normalize("NFKC", text)) and (number := row.decimal(column)) is not None:
        number = min(number, OLDEST_AGE) if fold(column) == "age" else number
        return int(number) if number % 1 == 0 else number
    if fold(column) in ("sex", "gender"):
        return Patient(sex=text).metadata.get("sex", text)
    return text


def texts(row: Row, column: str, separators: str = "") -> list[str]:
    """A JSON list, or else the cell cut at line ends or, if it has none, at the first of `separators` that it has."""
    cell = row[column]
    listed: list[object] | None = None
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            listed = json.loads(cell, strict=False)
        if listed is None and re.match(r"""\[\s*["'“]""", cell):
            raise row.refuse(column, 'it is not a valid JSON list, such as ["one", "two"]. Or write one a line.')
    if listed is None:
        listed = [*cell.split(next((mark for mark in f"\n{separators}" if mark in cell), "\n"))]
    if any(isinstance(value, list | dict) for value in listed):
        raise row.refuse(column, "it must be a list of plain texts.")
    return [text for value in listed if (text := clean(as_text(value)).strip())]

"""Cases from a table. Each row is a case, or one more item of a case."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from annotations.cases.headings import age_unit, identifier_kind, is_own_age, is_too_old, oldest_age
from annotations.cases.screening import IdentifierKind
from annotations.ecg import files
from annotations.ecg.files import MissingHints, Tracing
from annotations.ecg.patients import Patient, stated_age
from annotations.errors import Refusal
from annotations.studies.models import Field, Task
from annotations.tables.cells import as_text
from annotations.tables.names import clean, fold
from annotations.tables.reader import Row
from ecgreview.imports.case_files import AbsentFile, CaseFiles, stem_of
from ecgreview.imports.cases import CaseDraft, ItemDraft, needs_options
from ecgreview.imports.cells import flag
from ecgreview.imports.entries import Entry, Ignored, Upload
from ecgreview.imports.loose_files import companions_of, read_parts
from ecgreview.imports.mapping import LONG_TABLE_ROWS, ColumnMapping

_EXPORT_COLUMNS = ("task", "verbatim", "attachments")
_MOST_LETTERS = 26

FILES_AWAITED = "None of the files that the table names is here. Each case is excluded until its file is imported."
_IF_THEY_FOLLOW = "If the files come later, choose this column in the preview, or add --column file=file."
_IF_IT_IS_THE_PATIENT = (
    "To have a patient's cases analysed together, have the column with their number read as patient_id. "
    "Only a pseudonym is kept."
)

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
ROLES = {
    **{role: meaning for role, meaning in MEANINGS.items() if role != "attachments"},
    "age": "Age in years",
    "sex": "Sex",
    "metadata": "Metadata, under its heading",
}

# Plain, with thousands marked, or with an exponent. Not 007, ward 2E1, or an id too long for a float.
_NUMBER = re.compile(
    r"[-−]?(?:(?:0|[1-9]\d{0,14})(?:[.,]\d+)?|[1-9]\d{0,2}(?:([,.' ])\d{3})(?:\1\d{3}){0,3}(?:(?!\1)[.,]\d+)?|"
    r"\d(?:[.,]\d+)?[eE][-+]\d\d?)"
)


class CaseTable:
    """If it `takes_namesakes` and names no files, a row takes the file that has its id."""

    def __init__(self, upload: Upload, mapping: ColumnMapping, case_files: CaseFiles, takes_namesakes: bool) -> None:
        self._upload, self._mapping, self._files = upload, mapping, case_files
        self._name = mapping.source.file
        self._table = mapping.renamed(ROLES, keeping="metadata")
        self._takes_namesakes = takes_namesakes and not self._table.has("file")
        self._metadata: dict[str, str] = {}

    def entries(self, prefix: str) -> Iterator[Entry]:
        self._map_columns()
        self._check_any_row_fits(prefix)
        if self._promises_files and self._may_wait:
            self._upload.warn(FILES_AWAITED)
        for row in self._table:
            used = [self._name, *self._files_used(row)]
            yield Entry(f"{prefix}Row {row.number}", partial(self._draft, row), used, self._key(row))

    def _map_columns(self) -> None:
        upload = self._upload
        known = {fold(column): meaning for column, meaning in MEANINGS.items()}
        fields = {fold(field.slug) for task in self._all_tasks for field in task.field_list}
        meanings = {}
        for heading, column in zip(self._mapping.table.columns, self._table.columns, strict=True):
            if fold(column) in known or not fold(column):
                meanings[heading] = known.get(fold(column), "Left out")
            elif (kind := identifier_kind(column)) is not None:
                meanings[heading] = "Left out: it identifies the patient"
                upload.warn(f"The column “{column}” was left out, because it identifies the patient.")
                if kind == IdentifierKind.NUMBER and not self._table.has("patient_id"):
                    upload.warn(_IF_IT_IS_THE_PATIENT)
            else:
                self._metadata[column] = metadata_name(column, upload.study.shown_metadata, self._table.columns)
                meanings[heading] = f"Metadata: {self._metadata[column]}"
                if fold(column) in fields:
                    upload.warn(
                        f"The column “{column}” is kept as metadata, and is not scored. "
                        "If it holds the agreed answers, import the table as references too."
                    )
        self._mapping.report(ROLES, meanings)
        self._mapping.warn()
        if not self._table.has("case_id"):
            upload.warn("The table has no column of case ids, so each case is named after its file.")
        if self._table.has("attachments") and not self._table.has("file"):
            upload.warn("An exported table holds no ECGs or pictures. To bring them, add a column named file.")

    def _check_any_row_fits(self, prefix: str) -> None:
        """Refuse a long table whose tasks or files are all unknown, as those of another study are."""
        count = 0
        cause: Refusal | None = None
        for row in self._table:
            count += 1
            written = next(iter(self._file_cells(row)), "")
            try:
                with suppress(Ignored):
                    self._tasks(row, has_options=False)
                if not written or self._may_wait or self._files.may_exist(self._name, written) or self._is_here(row):
                    return
                cause = cause or row.refuse("file", f"{written[:200]}: There is no such file. {_IF_THEY_FOLLOW}")
            except Refusal as refusal:
                cause = cause or refusal
        if count > LONG_TABLE_ROWS:
            raise Refusal(f"{prefix}None of the table's {count:,} rows can be imported. Is it this study's? {cause}")

    def _is_here(self, row: Row) -> bool:
        return not self._stored_keys.isdisjoint((self._key(row), self._file_key(row)))

    @cached_property
    def _stored_keys(self) -> set[str]:
        return set(self._upload.study.cases.values_list("key", flat=True))

    def _key(self, row: Row) -> str:
        return row["case_id"] if self._table.has("case_id") else stem_of(next(iter(self._file_cells(row)), ""))

    def _draft(self, row: Row) -> CaseDraft:
        if row.fault:
            raise Refusal(row.fault)
        if not (key := self._key(row)):
            raise row.refuse("case_id" if self._table.has("case_id") else "file", "it is blank. Give the case an id.")
        items, namesake = self._items(row), self._namesake(row)
        file_key = self._file_key(row)
        if file_key and self._keys_by_name[file_key] != {key}:
            file_key = ""  # Several cases share the file, or it is named like another case.
        tracings, absent = [], None
        try:
            tracings = [tracing for written in self._file_cells(row) for tracing in self._tracings(row, written)]
        except AbsentFile as refusal:
            if not file_key:
                raise
            absent = refusal
        return CaseDraft(
            key,
            items=items,
            # The file would have given the case an item of each task that its rows do not speak of.
            general_items=bool(namesake and self._table.has("task") and self._last_rows[key] == row.number),
            patient_id=row["patient_id"],
            context=row["context"],
            metadata={name: metadata_value(row, column, name) for column, name in self._metadata.items()},
            exclusion=row["exclusion"],
            simulated=bool(flag(row, "simulated")),
            tracings=self._tracings_of(namesake) if namesake else tracings,
            from_row=True,
            file_key=file_key,
            absent=absent,
            waiting=self._may_wait,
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

    @cached_property
    def _may_wait(self) -> bool:
        """A sheet that comes alone may come before its ECGs.

        A column called `file` promises them now. So its rows wait only if none of the files has come, and the table is
        too short to be refused as another study's, or else if the lead has chosen the column.
        """
        if len(self._upload.files) > 1:
            return False
        if not self._promises_files:
            return True
        if self._upload.options.requires_files:
            return False
        rows = list(islice(self._table, LONG_TABLE_ROWS + 1))
        if len(rows) > LONG_TABLE_ROWS or not (rows and all(map(self._file_cells, rows))):
            return False
        if any(self._files.may_exist(self._name, cell) for row in rows for cell in self._file_cells(row)):
            return False
        names = {name for row in rows for name in (self._key(row), self._file_key(row))}
        return not self._upload.study.cases.filter(key__in=names, attachment_links__position=0).exists()

    @property
    def _promises_files(self) -> bool:
        return self._mapping.table.has("file") and not self._mapping.is_chosen("file")

    def _file_key(self, row: Row) -> str:
        cells = self._file_cells(row)
        return stem_of(cells[0]) if len(cells) == 1 and "#" not in cells[0] else ""

    @cached_property
    def _keys_by_name(self) -> dict[str, set[str]]:
        """The cases that go by each id, or have a file of that name."""
        keys = defaultdict(set)
        for row in self._table:
            for name in (self._key(row), *map(stem_of, self._file_cells(row))):
                keys[name].add(self._key(row))
        return keys

    @cached_property
    def _last_rows(self) -> dict[str, int]:
        return {self._key(row): row.number for row in self._table}

    def _namesake(self, row: Row) -> Path | None:
        return self._files.namesake(row["case_id"]) if self._takes_namesakes and not row.fault else None

    def _files_used(self, row: Row) -> Iterator[str]:
        paths = [self._namesake(row)]
        for written in self._file_cells(row):
            with suppress(Refusal):
                if self._files.may_exist(self._name, written):
                    paths.append(self._files.locate(self._name, written)[0])
        for path in filter(None, paths):
            yield self._upload.name(path)
            yield from companions_of(self._upload, path)

    def _tracings_of(self, path: Path) -> list[Tracing]:
        try:
            return read_parts(self._upload, path, files.parts(path))
        except MissingHints:
            raise
        except Refusal as refusal:
            raise Refusal(f"{self._upload.name(path)}: {refusal}") from None

    def _tracings(self, row: Row, written: str) -> list[Tracing]:
        try:
            path, part = self._files.locate(self._name, written)
            parts = [part] if part else files.parts(path)
            if len(parts) > 1 and not ((found := files.identify(path)) and found.has_pages):
                raise Refusal(f"The file holds {len(parts):,} ECGs; name one, as in {written}#{parts[0]}.")
            return read_parts(self._upload, path, parts)
        except MissingHints:
            raise
        except Refusal as refusal:
            located = row.refuse("file", f"{written}: {refusal}")
            raise (AbsentFile(str(located)) if isinstance(refusal, AbsentFile) else located) from None


def _first_with_options(task: Task) -> Field | None:
    return next((field for field in task.field_list if field.has_options), None)


def metadata_name(column: str, usual: Collection[str], columns: Collection[str] = ()) -> str:
    """`Heart Rate` and `HeartRate` as `heart_rate`, unless the study spells it in a `usual` way.

    Of the `columns` that give the patient's age, the one with the shortest heading is `age`, which readers are shown.
    """
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=\w)-(?=\w)", " ", column).replace("_", " ").lower().split()
    is_the_age = column == min(
        filter(is_own_age, columns), key=lambda age: (age_unit(age) != "y", len(age)), default=""
    )
    spellings = [column, "age"] if is_the_age else [column]
    known = (name for spelling in spellings for name in usual if fold(name) == fold(spelling))
    return next(known, "age" if is_the_age else "_".join(words))


def metadata_value(row: Row, column: str, name: str) -> object:
    """Numbers as numbers, so that 1,5 and 1.5 agree. Age and sex are as they would be from an ECG's own file."""
    text, unit = row[column], age_unit(column)
    number = row.decimal(column) if _NUMBER.fullmatch(unicodedata.normalize("NFKC", text)) else None
    plain = text if number is None else str(number)
    if is_too_old(column, plain):
        return oldest_age(name)
    if number and fold(name) == "age" and unit != "y":
        return Patient(age=stated_age(plain, unit)).metadata.get("age", text)
    if number is not None:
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

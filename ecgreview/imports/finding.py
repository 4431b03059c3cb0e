"""Finding the tables of cases among an upload's files, and saying why any other table is not one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from annotations.cases.headings import is_own_age
from annotations.ecg import files
from annotations.errors import Refusal
from annotations.tables.names import fold
from ecgreview.imports.benchmarks import recognise
from ecgreview.imports.case_files import CaseFiles, stem_of
from ecgreview.imports.case_table import ROLES, CaseTable
from ecgreview.imports.cells import quoted
from ecgreview.imports.entries import Entry, Upload, ignored, rejected
from ecgreview.imports.mapping import NOT_CHOSEN, ColumnMapping, TableSource, sources_in
from ecgreview.imports.models import Batch

_SPREADSHEETS = {".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods"}
_SUFFIXES = _SPREADSHEETS | {".txt", ".json", ".jsonl", ".ndjson"}
_HEAD_BYTES = 64_000

_FILE_COLUMNS = ("file name", "file path", "ecg file", "image file", "datei", "dateiname", "文件名")
_ONLY_OF_CASES = ("file", "context")
_USUAL_OF_CASES = (*_ONLY_OF_CASES, "patient_id", "question", "age", "sex", "gender")
_ONLY_OF_ANSWERS = ("grader", "key_points", "response")
_USUAL_OF_ANSWERS = ("model", "source", "blind")
_NAMING = ("case_id", "task", "item_id", "simulated")
_IF_IT_IS = "If it holds cases, choose it in the preview or import it by itself."


class TableFinder:
    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._alone = len(upload.files) == 1
        self._files = CaseFiles(upload)
        self._ids_met: set[str] = set()

    def entries(self) -> Iterator[Entry]:
        for name in filter(self._may_be_table, self._upload.files):
            try:
                sources = sources_in(self._upload, name)
            except Refusal as refusal:
                yield from self._unreadable(TableSource(name), refusal)
                continue
            for source in sources:
                yield from self._entries(source, [other.sheet for other in sources])

    def _may_be_table(self, name: str) -> bool:
        """A quick look, because a folder may hold thousands of other tables, such as signals or a benchmark's."""
        suffix = _suffix(name)
        with suppress(Refusal, OSError):  # It is then reported with the loose files.
            if (suffix in _SUFFIXES or (self._alone and not suffix)) and (path := self._upload.path(name)).is_file():
                is_plain = self._alone or suffix == ".xlsx" or _names_case_id(path)
                return (is_plain or not self._has_benchmark) and not self._upload.format_of(name)
        return False

    @cached_property
    def _has_benchmark(self) -> bool:
        """Its tables have ids and file names too, and it takes its own ECGs."""
        with suppress(Refusal):
            return recognise(self._upload) is not None
        return True

    def _entries(self, source: TableSource, sheets: list[str]) -> Iterator[Entry]:
        upload, only = self._upload, self._alone and not source.sheet
        try:
            mapping = ColumnMapping(upload, source, (*_USUAL_OF_CASES, *_FILE_COLUMNS))
        except Refusal as refusal:
            yield from self._unreadable(source, refusal)
            return
        if not mapping.table.has("case_id") and (self._has_benchmark or not (only or _is_tabular(mapping))):
            del upload.tables[source.label]
            return
        self._guess_roles(mapping)
        chosen = source.is_chosen(upload)
        reason = "" if mapping.column_of("case_id") or mapping.column_of("file") else mapping.why_no_ids()
        if chosen is False:
            reason = NOT_CHOSEN
        elif not (reason or chosen or only):
            reason = self._why_not_cases(mapping, sheets)
        mapping.report(ROLES, reason=reason)
        if not reason:
            self._ids_met.update(mapping.values(mapping.column_of("case_id")))
            takes_namesakes = not (self._alone or self._has_benchmark)
            yield from CaseTable(upload, mapping, self._files, takes_namesakes).entries(
                "" if only else f"{source.label}: "
            )
        elif chosen is None and not source.sheet and (numbers := files.unread_numbers(upload.path(source.file))):
            yield rejected(source.label, numbers, [source.file])
        elif only and chosen is not False:
            raise Refusal(reason)
        else:
            yield (rejected if chosen else ignored)(source.label, reason, [source.file])

    def _unreadable(self, source: TableSource, refusal: Refusal) -> Iterator[Entry]:
        if self._alone and not source.sheet:
            if not self._has_benchmark:
                raise refusal
        elif source.is_chosen(self._upload) is False:
            yield ignored(source.label, NOT_CHOSEN, [source.file])
        elif source.sheet or _names_case_id(self._upload.path(source.file)):
            yield rejected(source.label, str(refusal), [source.file])
        elif _suffix(source.file) in _SPREADSHEETS and not self._has_benchmark:
            yield ignored(source.label, f"It cannot be read as a table. {refusal}", [source.file])

    def _guess_roles(self, mapping: ColumnMapping) -> None:
        free = [column for column in mapping.free_columns if fold(column) not in map(fold, ROLES)]
        named = mapping.named()
        if not mapping.column_of("file"):
            by_value = [c for c in free if self._files.are_named_by(mapping.source.file, mapping.values(c))]
            mapping.guess("file", [*mapping.named(_FILE_COLUMNS), *(c for c in by_value if c not in named)])
        if not mapping.column_of("case_id"):
            # Any column of small numbers may happen to hold the names of files, so only the first is considered.
            first = [column for column in free[:1] if column in mapping.free_columns and not is_own_age(column)]
            mapping.guess("case_id", [c for c in named or first if self._are_ids_met(mapping.values(c))] or named)
        mapping.guess("context", mapping.named(["clinical context"]))

    def _are_ids_met(self, values: list[str]) -> bool:
        return 2 * sum(value in self._ids_met or self._files.has_stem(value) for value in values) > len(values)

    def _why_not_cases(self, mapping: ColumnMapping, sheets: list[str]) -> str:
        kinds = {fold(sheet) for sheet in sheets}.intersection(Batch.Kind.values)
        if len(kinds) > 1 and Batch.Kind.CASES in kinds and fold(mapping.source.sheet) != Batch.Kind.CASES:
            return "The workbook has a sheet of cases, and this is another."
        if answers := self._answer_columns(mapping):
            return f"It was taken for a table of answers, because of {', '.join(map(quoted, answers[:4]))}. {_IF_IT_IS}"
        ids, named_files = (mapping.column_of(role) for role in ("case_id", "file"))
        if (ids and not mapping.is_guessed("case_id")) or (named_files and not mapping.is_guessed("file")):
            return ""
        names = [mapping.values(ids), list(map(stem_of, mapping.values(named_files)))]
        if any(map(self._are_ids_met, names)):
            return ""
        is_usual = any(map(mapping.column_of, _USUAL_OF_CASES)) or any(map(is_own_age, mapping.columns))
        if ids and is_usual and not self._files.has_ecgs:
            return ""
        return (
            f"Most of its first rows name no ECG that is here, in the column {quoted(ids or named_files)}. {_IF_IT_IS}"
        )

    def _answer_columns(self, mapping: ColumnMapping) -> list[str]:
        """The columns that show it to hold references, reads, responses or grades. A field's name is not enough."""
        if any(map(mapping.column_of, _ONLY_OF_CASES)):
            return []
        fields = [column for column in mapping.free_columns if fold(column) in self._field_names]
        if proof := mapping.named((*_ONLY_OF_ANSWERS, "reader") if fields else _ONLY_OF_ANSWERS):
            return proof + fields
        if mapping.named(["model"]) and (with_model := mapping.named(["task", "run"])):
            return mapping.named(["model"]) + with_model
        if not fields or any(map(mapping.column_of, _USUAL_OF_CASES)) or any(map(is_own_age, mapping.columns)):
            return []
        others = set(mapping.free_columns) - {*fields, *mapping.named(_NAMING)}
        signs = mapping.named(_USUAL_OF_ANSWERS)
        return signs + fields if signs or not others else []

    @cached_property
    def _field_names(self) -> set[str]:
        fields = [field for task in self._upload.study.tasks.prefetch_related("fields") for field in task.field_list]
        options = (option.value for field in fields for option in field.options)
        return set(map(fold, (*(field.slug for field in fields), *options)))


def _is_tabular(mapping: ColumnMapping) -> bool:
    """Unlike a README, or the JSON that accompanies one ECG."""
    if _suffix(mapping.source.file) in _SPREADSHEETS:
        return True
    return (
        len(mapping.columns) > 1
        and len(mapping.first_rows) > 1
        and bool(mapping.named() or mapping.named(_FILE_COLUMNS))
    )


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _names_case_id(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")  # As in UTF-16.
    return bool(re.search(rb"(?im)(^|[,;|\t\"'\x80-\xff]) *case[\W_]{0,3}id *[,;|\t\"'\r\n]", head))

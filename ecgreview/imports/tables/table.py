"""Turns the rows of a table of references, reads, responses or grades into entries.

A first pass finds the rows that are about the same record, and the columns that go unused. The second reads the
rows, and gives one entry for each record once its last row has been seen.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar, Generic, Self, TypeVar

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.studies.models import Task
from annotations.tables.names import fold
from annotations.tables.reader import Row, RowRefusal
from ecgreview.imports.cells import closest_name, flag, quoted, suggestion
from ecgreview.imports.entries import Addition, Entry, Ignored, MissingOption, Upload, ignored, rejected
from ecgreview.imports.mapping import LONG_TABLE_ROWS, ColumnMapping
from ecgreview.imports.tables.fields import FieldColumns, find_fields
from ecgreview.imports.tables.items import ItemFinder

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")

_NAMING_COLUMNS = {"case_id": "Case id", "task": "Task", "item_id": "Item id", "simulated": "Whether simulated"}
_ROWS_NAMED = 12


class Conflict(Exception):
    """Two rows about one record differ in the column that this names."""


def merge_values(column: str, first: _Value | None, second: _Value | None) -> _Value | None:
    if first is not None and second is not None and first != second:
        raise Conflict(column)
    return second if first is None else first


def merge_mappings(first: Mapping[_Key, _Value], second: Mapping[_Key, _Value], column: str = "") -> dict[_Key, _Value]:
    """Both mappings as one. Unless `column` is given, their keys are the names of columns."""
    both = {**first, **second}
    if len(both) < len(first) + len(second):
        for key in first:
            merge_values(column or str(key), first[key], second.get(key))
    return both


@dataclass(frozen=True, kw_only=True)
class Record(Addition):
    """What the rows about one reference, read, response or grade say."""

    simulated: bool = False

    @property
    def comes_last(self) -> bool:
        """Whether it rests on another record, which may be further down the table."""
        return False

    @abstractmethod
    def joined(self, other: Self) -> Self:
        """What both say together. Raises `Conflict`."""


_Record = TypeVar("_Record", bound=Record)


class RecordTable(ABC, Generic[_Record]):
    noun: ClassVar[str]
    own_columns: ClassVar[dict[str, str]]
    """Those that this kind of table has beside the fields, with what the preview says of each."""
    conflict_advice: ClassVar[str] = "Correct or remove one."
    part_columns: ClassVar[tuple[str, ...]] = ()
    """Where a record has a row for each of its parts, the columns about the part. The rest are mostly repeated."""

    def __init__(self, upload: Upload, mapping: ColumnMapping) -> None:
        self.upload, self._mapping = upload, mapping
        self._columns = _NAMING_COLUMNS | self.own_columns
        expected = (name for task in upload.tasks.values() for name in self.expected_columns(task))
        self._expected = list(dict.fromkeys(expected))
        self._roles = self._columns | {name: name for name in self._expected if name not in self._columns}
        self._roles |= self.optional_columns()
        mapping.report(self._roles)
        if not mapping.column_of("case_id"):
            raise Refusal(mapping.why_no_ids())
        self.table = mapping.renamed(self._roles)
        self._fields: dict[Hashable, list[FieldColumns]] = {}
        self._spellings: dict[tuple[str, str], str] = {}
        self._content: dict[Hashable, dict[str, str]] = {}
        parts = {"", *map(fold, self.part_columns)}
        self.repeated_cells = self.table.cells_of(name for name in self.table.columns if fold(name) not in parts)
        self._last_placed: tuple[list[str], Item, Hashable] | None = None

    @abstractmethod
    def identity(self, row: Row, item: Item) -> Hashable:
        """What tells one of an item's records from another."""

    @abstractmethod
    def read(self, row: Row, item: Item) -> _Record: ...

    @abstractmethod
    def expected_columns(self, task: Task) -> list[str]:
        """The names of the columns that could say something about the task."""

    @abstractmethod
    def content_columns(self, item: Item) -> dict[str, str]:
        """The table's columns that say something about such an item, each with what the preview says of it."""

    def optional_columns(self) -> dict[str, str]:
        """Those that only some tables of this kind are read for. A lead can choose them like any other."""
        return {}

    def check_columns(self, unused: Sequence[str]) -> None:
        """Warn of, or refuse, what the first pass has shown."""

    def forget_rows(self) -> None:
        """Drop whatever `read` remembers from row to row, because the first pass has tried some of them."""

    def fields(self, item: Item) -> list[FieldColumns]:
        shape = _shape(item)
        if shape not in self._fields:
            self._fields[shape] = find_fields(self.table, item, self._columns)
        return self._fields[shape]

    def fields_met(self) -> Iterator[FieldColumns]:
        """The fields of the items that rows are about."""
        return (columns for shape in self._content for columns in self._fields.get(shape, ()))

    def require_name(self, column: str, chosen: str) -> None:
        if not chosen and not self.table.has(column):
            raise MissingOption(column, f"The table has no {column} column. Add one, or name it with --{column}.")

    def name(self, row: Row, column: str, chosen: str = "") -> str:
        """The reader, model or grader of a row. One that was chosen for the whole table stands in for a blank."""
        name = " ".join((row[column] or chosen).split())
        if not fold(name):
            raise row.refuse(column, f"it is blank. Name the {column}.")
        if chosen and fold(chosen) != fold(name):
            self.upload.warn(f"The {column} column is followed. {quoted(chosen)} is used only where it is blank.")
        self.check_spelling(column, name)
        return name

    def check_spelling(self, column: str, name: str) -> None:
        """Warn of names such as “Dr. Lee” and “Dr Lee”, which would split one person's work in two."""
        first = self._spellings.setdefault((column, fold(name).replace(".", "").replace(",", "")), name)
        if fold(first) != fold(name):
            self.upload.warn(
                f"In the {column} column, {quoted(first)} and {quoted(name)} count as two. "
                "If they are one, spell them alike."
            )

    def entries(self) -> Iterator[Entry]:
        finder = ItemFinder(self.upload, self.table, self._fitting_tasks())
        rows_due = self._survey(finder)
        self.forget_rows()
        waiting: dict[Hashable, list[tuple[int, _Record, bool]]] = defaultdict(list)
        last = []
        for row in self.table:
            key, case_key = None, finder.case_key(row)
            try:
                item, key = self._place(row, finder)
                if not self._content[_shape(item)]:
                    raise row.refuse("task", f"the table has no column for the task {item.task.slug}. Add one.")
                record, simulated = self.read(row, item), bool(flag(row, "simulated"))
                waiting[key].append((row.number, record, simulated))
            except Refusal as refusal:
                entry = ignored if isinstance(refusal, Ignored) else rejected
                yield entry(f"Row {row.number}", str(refusal), self.upload.files, case_key)
            rows_due[key] -= 1
            if not rows_due[key] and key in waiting:
                rows = waiting.pop(key)
                if rows[0][1].comes_last:
                    last.append(self._entry(rows, case_key))
                else:
                    yield self._entry(rows, case_key)
        yield from last

    def _fitting_tasks(self) -> list[Task]:
        """The tasks that use the most of the table: no other uses all of their columns and more."""
        tasks = list(self.upload.tasks.values())
        uses = {task: set(self.content_columns(Item(task=task))) for task in tasks}
        # Where items bring their own options, only the rows can show which columns are of use.
        by_item = [task for task in tasks if any(f.has_options and not f.options for f in task.field_list)]
        fitting = [task for task in tasks if uses[task] and not any(uses[task] < other for other in uses.values())]
        if fitting or by_item:
            return fitting or by_item
        if not self._expected:
            raise Refusal(f"No chosen task takes a {self.noun}. Choose a task with a text field.")
        hint = next(filter(None, map(self._misspelling, self.table.columns)), "")
        raise Refusal(f"No column of the table holds a {self.noun}. Name them from: {', '.join(self._expected)}.{hint}")

    def _place(self, row: Row, finder: ItemFinder) -> tuple[Item, Hashable]:
        if row.fault:
            raise RowRefusal(row.fault)
        cells = self.repeated_cells(row)
        if not self._last_placed or self._last_placed[0] != cells:
            item = finder.find(row)
            if _shape(item) not in self._content:
                self._content[_shape(item)] = self.content_columns(item)
            self._last_placed = cells, item, (item.pk, self.identity(row, item))
        return self._last_placed[1:]

    def _survey(self, finder: ItemFinder) -> Counter[Hashable]:
        """Count each record's rows, and say what becomes of each column."""
        rows: Counter[Hashable] = Counter()
        own = {fold(name): meaning for name, meaning in self._columns.items()}
        others = [column for column in self.table.columns if fold(column) and fold(column) not in own]
        unused: set[str] = set()
        count, any_good, cause = 0, False, None
        for row in self.table:
            count += 1
            try:
                item, key = self._place(row, finder)
            except MissingOption:
                raise
            except Refusal as refusal:
                any_good, cause = any_good or isinstance(refusal, Ignored), cause or refusal
                continue
            rows[key] += 1
            try:
                any_good = any_good or self.read(row, item) is not None
            except Refusal as refusal:
                any_good, cause = isinstance(refusal, Ignored), cause or refusal
            used = self._content[_shape(item)]
            unused.update(column for column in others if column not in used and row[column])
        if not count:
            raise Refusal("The table has column names but no rows.")
        meanings = {column: meaning for used in self._content.values() for column, meaning in used.items()}
        headings = zip(self._mapping.table.columns, self.table.columns, strict=True)
        uses = {heading: meanings.get(column) or own.get(fold(column), "Left out") for heading, column in headings}
        self._mapping.report(self._roles, uses)
        if count > LONG_TABLE_ROWS and not any_good:
            raise Refusal(f"None of the table's {count:,} rows can be imported. Is it this study's? {cause}")
        self._warn_of([column for column in others if column in unused], meanings)
        return rows

    def _warn_of(self, unused: Sequence[str], used: Mapping[str, str]) -> None:
        self._mapping.warn()
        if not all(self._mapping.table.columns):
            self.upload.warn("A column without a name was not used.")
        absent = [name for name in (*self._columns, *self._expected) if not self.table.has(name)]
        for column in unused:
            where = " in the rows of tasks that have no such field" if column in used else ""
            self.upload.warn(f"The column {quoted(column)} was not used{where}.{suggestion(column, absent)}")
        self.check_columns(unused)

    def _misspelling(self, column: str) -> str:
        name = closest_name(column, self._expected)
        return f" Is {quoted(column)} meant to be {quoted(name)}?" if name else ""

    def _entry(self, rows: Sequence[tuple[int, _Record, bool]], case_key: str) -> Entry:
        numbers, records, simulated = zip(*rows, strict=True)
        listed = ", ".join(map(str, numbers[:_ROWS_NAMED]))
        more = f" and {len(numbers) - _ROWS_NAMED} more" if len(numbers) > _ROWS_NAMED else ""
        origin = f"Rows {listed}{more}" if len(numbers) > 1 else f"Row {listed}"
        try:
            record = reduce(lambda first, second: first.joined(second), records)
        except Conflict as column:
            reason = (
                f"{origin}, column {column}: they are about the same {self.noun} but differ. {self.conflict_advice}"
            )
            return rejected(origin, reason, self.upload.files, case_key)
        addition = replace(record, simulated=True) if any(simulated) else record
        return Entry(origin, lambda: addition, self.upload.files, case_key)


class AnswerTable(RecordTable[_Record]):
    """A table with a column for each field: references, reads or responses."""

    has_unknown_labels: ClassVar[bool] = False

    def expected_columns(self, task: Task) -> list[str]:
        return [field.slug for field in task.field_list]

    def content_columns(self, item: Item) -> dict[str, str]:
        return {column: meaning for field in self.fields(item) for column, meaning in field.meanings.items()}

    def check_columns(self, unused: Sequence[str]) -> None:
        """An option without a column is taken as not chosen, which must not follow from a slip in its name."""
        for columns in self.fields_met():
            if columns.by_option and (lacking := columns.unstated):
                for column in unused:
                    if option := closest_name(column, lacking):
                        raise Refusal(
                            f"The column {quoted(column)} is not an option of {columns.field.slug}. "
                            f"If it is {quoted(option)}, name it so; otherwise remove it."
                        )
                taken_as = "unknown" if self.has_unknown_labels else "not chosen"
                self.upload.warn(
                    f"These options of {columns.field.slug} have no column, and count as {taken_as} "
                    f"unless they were given before: {', '.join(lacking)}."
                )


def _shape(item: Item) -> Hashable:
    """Items of one shape have the same fields and options."""
    return item.task_id, tuple(item.options)

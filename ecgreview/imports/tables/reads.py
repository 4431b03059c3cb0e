"""Tables of references and of reads."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self, TypeVar

from django.db import transaction
from pydantic import ValidationError

from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.answers import CERTAINTIES, MOST_POINTS, Point
from annotations.reads.imported import Circumstances, Given, import_read, import_reference, settle_imported
from annotations.reads.models import Read, Reference
from annotations.studies.membership import named_member
from annotations.studies.models import Role, Task
from annotations.tables.cells import trim
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.cells import flag, is_absent, quoted, structure, whole_number
from ecgreview.imports.entries import Ignored, Stored, Upload, try_each
from ecgreview.imports.mapping import ColumnMapping
from ecgreview.imports.tables.table import AnswerTable, Conflict, Record, merge_mappings, merge_values

_Record = TypeVar("_Record", bound=Record)

_UNKNOWN, _CERTAINTY = "unknown_labels", "label_certainty"

_POINTS = "key_points"
_LIST_START = re.compile(r"""\{|\[\s*[{"'“”„‘’]""")  # A word processor curls the quotation marks.
_POINT_KEYS = {fold(name): name for name in Point.model_fields}
_EXAMPLE = '[{"text": "Atrial fibrillation", "weight": 2, "critical": true, "negative": false}]'

_SOURCES = {fold(source): source for source in Reference.Source}


@dataclass(frozen=True)
class HumanAnswerRecord(Record):
    """A reference or a read. Each is stored by itself."""

    change: ClassVar[Change]
    item: Item
    given: Given

    @abstractmethod
    def store_one(self, upload: Upload) -> Stored: ...

    @classmethod
    def store_all(cls, additions: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        changed = set()

        @transaction.atomic
        def store(record: Self) -> Stored:
            if (stored := record.store_one(upload)).created:
                changed.add(record.item.pk)
            return stored

        results = try_each(additions, store)
        if changed:
            items_changed(upload.study, changed, cls.change)
        return results


class HumanAnswerTable(AnswerTable[_Record]):
    """References and reads, which have key points."""

    own_columns = {_POINTS: "Key points", _UNKNOWN: "Unknown labels", _CERTAINTY: "Certainty of labels"}

    def expected_columns(self, task: Task) -> list[str]:
        return super().expected_columns(task) + [_POINTS] * _has_text(task)

    def content_columns(self, item: Item) -> dict[str, str]:
        has_points = _has_text(item.task) and self.table.has(_POINTS)
        return super().content_columns(item) | ({_POINTS: "Key points"} if has_points else {})

    def given(self, row: Row, item: Item) -> Given:
        given = Given({}, _read_points(row, item.task) if _has_text(item.task) else None)
        if given.points is None and not is_absent(row[_POINTS]):
            self.upload.warn(f"The key points of the task {item.task.slug} were not used: it has no text field.")
        for columns in self.fields(item):
            slug, value, flags = columns.field.slug, columns.value(row), columns.flags(row)
            if value is not None:
                given.values[slug] = value
            elif flags:
                given.values[slug] = [label for label, chosen in flags.items() if chosen]
                given.unstated[slug] = columns.unstated
                if self.has_unknown_labels:
                    given.unknown[slug] = [label for label in columns.vocabulary.values if label not in flags]
                else:
                    columns.require_all(row, flags)
        if not given.values and given.points is None:
            raise Ignored("It gives no answer.")
        if not is_absent(row[_UNKNOWN]):
            given.unknown.update(self._unknown(row, item, given))
        return replace(given, certainty=self._certainty(row, item, given)) if self.table.has(_CERTAINTY) else given

    def _unknown(self, row: Row, item: Item, given: Given) -> dict[str, list[str]]:
        written = structure(row[_UNKNOWN])
        if not isinstance(written, dict) or not all(isinstance(labels, list) for labels in written.values()):
            raise row.refuse(_UNKNOWN, 'write the labels of each field as JSON, such as {"findings": ["AF"]}.')
        vocabularies = {columns.field.slug: columns.vocabulary for columns in self.fields(item)}
        unknown = {}
        for slug, names in written.items():
            if not isinstance(chosen := given.values.get(slug), list):
                raise row.refuse(_UNKNOWN, f"the row gives no labels for “{slug}”. Give them, or write none.")
            labels = {vocabularies[slug].require(row, _UNKNOWN, str(name)) for name in names}
            if twice := sorted(labels.intersection(chosen)):
                raise row.refuse(_UNKNOWN, f"“{twice[0]}” is both chosen and unknown. Remove one.")
            unknown[slug] = vocabularies[slug].in_order(labels.union(given.unknown.get(slug, ())))
        return unknown

    def _certainty(self, row: Row, item: Item, given: Given) -> dict[str, dict[str, str]]:
        written = {} if is_absent(row[_CERTAINTY]) else structure(row[_CERTAINTY])
        if not isinstance(written, dict) or not all(isinstance(doubts, dict) for doubts in written.values()):
            raise row.refuse(_CERTAINTY, 'write it as JSON, such as {"findings": {"AF": "probable"}}.')
        vocabularies = {columns.field.slug: columns.vocabulary for columns in self.fields(item)}
        certainty: dict[str, dict[str, str]] = {}
        for slug, doubts in written.items():
            if not isinstance(chosen := given.values.get(slug), list):
                raise row.refuse(_CERTAINTY, f"the row gives no labels for “{slug}”. Give them, or leave this blank.")
            for name, level in doubts.items():
                if (label := vocabularies[slug].require(row, _CERTAINTY, name)) not in chosen:
                    raise row.refuse(_CERTAINTY, f"“{label}” has a certainty but is not chosen. Choose or remove it.")
                if level in CERTAINTIES:
                    certainty.setdefault(slug, {})[label] = level
                elif level != "definite":
                    raise row.refuse(_CERTAINTY, f"{quoted(str(level))} is not definite, probable or possible.")
        return certainty


def _merge_answers(first: Given, second: Given) -> Given:
    values = merge_mappings(first.values, second.values)
    for slug in first.values.keys() & second.values.keys():
        if first.unknown.get(slug, []) != second.unknown.get(slug, []):
            raise Conflict(slug)
    key_points = merge_values(_POINTS, first.points, second.points)
    certainty = None if first.certainty is None else merge_mappings(first.certainty, second.certainty or {}, _CERTAINTY)
    return Given(values, key_points, first.unknown | second.unknown, first.unstated | second.unstated, certainty)


def _has_text(task: Task) -> bool:
    return any(field.is_text for field in task.field_list)


def _read_points(row: Row, task: Task) -> tuple[Point, ...] | None:
    """One point a line, or a JSON list of texts or objects. None if the cell is blank."""
    cell = row[_POINTS]
    if is_absent(cell):
        return None
    listed = structure(cell)
    if listed is None and not _LIST_START.match(cell):
        listed = [line for line in cell.split("\n") if line.strip()]
    if not isinstance(listed, list):
        raise row.refuse(_POINTS, f"this is not a valid JSON list. Write one point a line, or as in {_EXAMPLE}.")
    points = tuple(dict.fromkeys(_point(row, task, written) for written in listed))
    if len(points) > MOST_POINTS:
        raise row.refuse(_POINTS, f"an item can have at most {MOST_POINTS} key points, and this has {len(points):,}.")
    return points


def _point(row: Row, task: Task, written: object) -> Point:
    parts = {fold(key): value for key, value in written.items()} if isinstance(written, dict) else {"text": written}
    parts = {key: trim(value) if isinstance(value, str) else value for key, value in parts.items() if value is not None}
    parts = {_POINT_KEYS.get(key, key): value for key, value in parts.items()}
    texts = [field.slug for field in task.field_list if field.is_text]
    owners = [slug for slug in texts if "field" not in parts or fold(slug) == fold(str(parts["field"]))]
    if len(owners) != 1:
        raise row.refuse(_POINTS, f'each point needs a "field", one of {", ".join(texts)}. Write them as a JSON list.')
    if task.categories and (category := str(parts.get("category", ""))):
        parts["category"] = next((each for each in task.categories if fold(each) == fold(category)), None)
        if parts["category"] is None:
            known = ", ".join(task.categories)
            raise row.refuse(
                _POINTS, f"{quoted(category)} is not a category of this task. Its categories are: {known}."
            )
    try:
        return Point.model_validate(parts | {"field": owners[0]})
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"a point's “{fault['loc'][0]}” cannot be used ({fault['msg'].lower()}). Write them as in {_EXAMPLE}."
        raise row.refuse(_POINTS, cause) from None


@dataclass(frozen=True)
class ReferenceRecord(HumanAnswerRecord):
    change = Change.REFERENCES
    source: Reference.Source
    blind: bool | None = None

    def joined(self, other: Self) -> Self:
        blind = merge_values("blind", self.blind, other.blind)
        return replace(self, given=_merge_answers(self.given, other.given), blind=blind)

    def store_one(self, upload: Upload) -> Stored:
        new = import_reference(self.item, self.given, upload.actor, self.source, self.blind)
        if new and new.version > 1:
            source = self.item.references.get(version=new.version - 1).source
            if source != Reference.Source.IMPORTED:
                return Stored(
                    True, (f"It changes the item's {source} reference, which is kept as an earlier version.",)
                )
        return Stored(new is not None)


class ReferenceTable(HumanAnswerTable[ReferenceRecord]):
    noun = "reference"
    own_columns = HumanAnswerTable.own_columns | {"source": "How it was settled", "blind": "Whether blind"}
    has_unknown_labels = True

    def identity(self, row: Row, item: Item) -> None:
        """An item has one reference."""

    def read(self, row: Row, item: Item) -> ReferenceRecord:
        source = _SOURCES.get(fold(row["source"]), Reference.Source.IMPORTED)
        return ReferenceRecord(item, self.given(row, item), source, flag(row, "blind"))


@dataclass(frozen=True)
class ReadRecord(HumanAnswerRecord):
    change = Change.READS
    reader: str
    circumstances: Circumstances

    def joined(self, other: Self) -> Self:
        circumstances = Circumstances(**merge_mappings(self.circumstances.stated, other.circumstances.stated))
        return replace(self, given=_merge_answers(self.given, other.given), circumstances=circumstances)

    def store_one(self, upload: Upload) -> Stored:
        reader = named_member(upload.study, self.reader, Role.READER, upload.actor)
        created = import_read(self.item, reader, self.given, self.circumstances, upload.actor)
        if created and self.item.reads.filter(reader=reader, state=Read.State.WITHDRAWN).exists():
            return Stored(True, ("The reader's earlier read is kept as withdrawn. Any reference stays as it is.",))
        return Stored(created)


class ReadTable(HumanAnswerTable[ReadRecord]):
    noun = "read"
    own_columns = HumanAnswerTable.own_columns | {
        "reader": "Reader",
        "blind": "Whether blind",
        "reader_comment": "Comment",
        "instructions_version": "Version of the instructions",
        "active_seconds": "Active time",
    }

    def __init__(self, upload: Upload, mapping: ColumnMapping) -> None:
        super().__init__(upload, mapping)
        self.require_name("reader", upload.options.reader)
        upload.last_steps.append(partial(settle_imported, upload.study))

    def identity(self, row: Row, item: Item) -> str:
        return fold(self._reader(row))

    def read(self, row: Row, item: Item) -> ReadRecord:
        version = whole_number(row, "instructions_version", range(2**31))
        circumstances = Circumstances(flag(row, "blind"), row["reader_comment"] or None, version, _seconds(row))
        return ReadRecord(item, reader=self._reader(row), given=self.given(row, item), circumstances=circumstances)

    def _reader(self, row: Row) -> str:
        return self.name(row, "reader", self.upload.options.reader)


def _seconds(row: Row) -> int | None:
    """Stopwatches give fractions, and whole seconds are stored."""
    seconds = row.decimal("active_seconds")
    if seconds is not None and not 0 <= seconds < 2**31 - 1:
        raise row.refuse("active_seconds", f"{quoted(row['active_seconds'])} is not a time in seconds. Correct it.")
    return None if seconds is None else round(seconds)

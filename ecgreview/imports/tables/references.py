from dataclasses import dataclass, replace
from typing import Self

from annotations.cases.models import Item
from annotations.reads.imported import Given, import_reference
from annotations.reads.models import Reference
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.entries import Stored, Upload
from ecgreview.imports.tables.answers import HumanAnswerTable, both
from ecgreview.imports.tables.cells import is_absent, structure
from ecgreview.imports.tables.table import Record

_UNKNOWN = "unknown_labels"
_SOURCES = {fold(source): source for source in Reference.Source}


@dataclass(frozen=True)
class ReferenceRecord(Record):
    item: Item
    given: Given
    source: Reference.Source

    def joined(self, other: Self) -> Self:
        return replace(self, given=both(self.given, other.given))

    def store(self, upload: Upload) -> Stored:
        new = import_reference(self.item, self.given, upload.actor, self.source)
        if new and new.version > 1:
            source = self.item.references.get(version=new.version - 1).source
            if source != Reference.Source.IMPORTED:
                return Stored(
                    True, (f"It changes the item's {source} reference, which is kept as an earlier version.",)
                )
        return Stored(new is not None)


class ReferenceTable(HumanAnswerTable[ReferenceRecord]):
    noun = "reference"
    own_columns = {"key_points": "Key points", _UNKNOWN: "Unknown labels", "source": "How it was settled"}
    has_unknown_labels = True

    def identity(self, row: Row, item: Item) -> None:
        """An item has one reference."""

    def read(self, row: Row, item: Item) -> ReferenceRecord:
        given = self.given(row, item)
        if not is_absent(row[_UNKNOWN]):
            given.unknown.update(self._unknown(row, item, given))
        return ReferenceRecord(item, given, _SOURCES.get(fold(row["source"]), Reference.Source.IMPORTED))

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

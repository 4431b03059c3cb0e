from dataclasses import dataclass, replace
from typing import Self

from annotations.cases.changes import Change
from annotations.cases.models import Item
from annotations.reads.imported import import_reference
from annotations.reads.models import Reference
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.entries import Stored, Upload
from ecgreview.imports.tables.answers import HumanAnswerRecord, HumanAnswerTable, both

_SOURCES = {fold(source): source for source in Reference.Source}


@dataclass(frozen=True)
class ReferenceRecord(HumanAnswerRecord):
    change = Change.REFERENCES
    source: Reference.Source

    def joined(self, other: Self) -> Self:
        return replace(self, given=both(self.given, other.given))

    def store_one(self, upload: Upload) -> Stored:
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
    own_columns = HumanAnswerTable.own_columns | {"source": "How it was settled"}
    has_unknown_labels = True

    def identity(self, row: Row, item: Item) -> None:
        """An item has one reference."""

    def read(self, row: Row, item: Item) -> ReferenceRecord:
        return ReferenceRecord(
            item, self.given(row, item), _SOURCES.get(fold(row["source"]), Reference.Source.IMPORTED)
        )

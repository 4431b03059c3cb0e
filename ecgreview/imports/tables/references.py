from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from django.db import transaction

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.imported import Given, import_reference
from annotations.reads.models import Reference
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.entries import Stored, Upload, try_each
from ecgreview.imports.tables.answers import HumanAnswerTable, both
from ecgreview.imports.tables.table import Record

_SOURCES = {fold(source): source for source in Reference.Source}


@dataclass(frozen=True)
class ReferenceRecord(Record):
    item: Item
    given: Given
    source: Reference.Source

    def joined(self, other: Self) -> Self:
        return replace(self, given=both(self.given, other.given))

    @classmethod
    def store_all(cls, changes: Sequence[Self], upload: Upload) -> list[Stored | Refusal]:
        return try_each(changes, lambda record: record._store(upload))

    @transaction.atomic
    def _store(self, upload: Upload) -> Stored:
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

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from annotations.cases.models import Item
from annotations.reads.imported import Given, import_read, settle_imported
from annotations.reads.models import Read
from annotations.studies.imported import named_member
from annotations.studies.models import Role
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.entries import Stored, Upload
from ecgreview.imports.tables.answers import HumanAnswerTable, both
from ecgreview.imports.tables.cells import flag
from ecgreview.imports.tables.table import Record, agreed


@dataclass(frozen=True)
class ReadRecord(Record):
    item: Item
    reader: str
    given: Given
    blind: bool | None

    def joined(self, other: Self) -> Self:
        return replace(self, given=both(self.given, other.given), blind=agreed("blind", self.blind, other.blind))

    def store(self, upload: Upload) -> Stored:
        reader = named_member(upload.study, self.reader, Role.READER, upload.actor)
        created = import_read(self.item, reader, self.given, self.blind, upload.actor)
        if created and self.item.reads.filter(reader=reader, state=Read.State.WITHDRAWN).exists():
            return Stored(True, ("The reader's earlier read is kept as withdrawn. Any reference stays as it is.",))
        return Stored(created)


class ReadTable(HumanAnswerTable[ReadRecord]):
    noun = "read"
    own_columns = {"reader": "Reader", "key_points": "Key points", "blind": "Whether blind"}

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self.require_name("reader", upload.options.reader)
        upload.last_steps.append(partial(settle_imported, upload.study))

    def identity(self, row: Row, item: Item) -> str:
        return fold(self._reader(row))

    def read(self, row: Row, item: Item) -> ReadRecord:
        return ReadRecord(item, self._reader(row), self.given(row, item), flag(row, "blind"))

    def _reader(self, row: Row) -> str:
        return self.name(row, "reader", self.upload.options.reader)

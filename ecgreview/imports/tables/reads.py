from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from annotations.cases.changes import Change
from annotations.cases.models import Item
from annotations.reads.imported import Circumstances, import_read, settle_imported
from annotations.reads.models import Read
from annotations.studies.imported import named_member
from annotations.studies.models import Role
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.entries import Stored, Upload
from ecgreview.imports.tables.answers import HumanAnswerRecord, HumanAnswerTable, both
from ecgreview.imports.tables.cells import flag, is_absent, quoted
from ecgreview.imports.tables.table import united


@dataclass(frozen=True)
class ReadRecord(HumanAnswerRecord):
    change = Change.READS
    reader: str
    circumstances: Circumstances

    def joined(self, other: Self) -> Self:
        circumstances = Circumstances(**united(self.circumstances.stated, other.circumstances.stated))
        return replace(self, given=both(self.given, other.given), circumstances=circumstances)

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

    def __init__(self, upload: Upload) -> None:
        super().__init__(upload)
        self.require_name("reader", upload.options.reader)
        upload.last_steps.append(partial(settle_imported, upload.study))

    def identity(self, row: Row, item: Item) -> str:
        return fold(self._reader(row))

    def read(self, row: Row, item: Item) -> ReadRecord:
        counts = (_whole(row, column) for column in ("instructions_version", "active_seconds"))
        circumstances = Circumstances(flag(row, "blind"), row["reader_comment"] or None, *counts)
        return ReadRecord(item, reader=self._reader(row), given=self.given(row, item), circumstances=circumstances)

    def _reader(self, row: Row) -> str:
        return self.name(row, "reader", self.upload.options.reader)


def _whole(row: Row, column: str) -> int | None:
    number = None if is_absent(row[column]) else row.decimal(column)
    if number is not None and not (number.is_integer() and 0 <= number < 2**31):
        raise row.refuse(column, f"{quoted(row[column])} is not a whole number. Correct it, or leave it blank.")
    return None if number is None else int(number)

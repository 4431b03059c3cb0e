"""Which columns hold an item's fields, and what a row says in them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from annotations.cases.models import Item
from annotations.reads.answers import Value
from annotations.studies.definitions import Kind, Option
from annotations.studies.models import Field
from annotations.tables.names import fold
from annotations.tables.reader import Row, Table
from ecgreview.imports.tables.cells import flag, quoted
from ecgreview.imports.tables.options import Vocabulary


@dataclass(frozen=True)
class FieldColumns:
    field: Field
    vocabulary: Vocabulary
    cell: str
    """The column that holds the whole answer, or ""."""
    by_option: dict[str, str]
    """For labels, the column of each option that has one."""

    @property
    def meanings(self) -> dict[str, str]:
        whole = {self.cell: self.field.name} if self.cell else {}
        return whole | {column: f"{self.field.name}: {value}" for value, column in self.by_option.items()}

    @property
    def unstated(self) -> list[str]:
        return [value for value in self.vocabulary.values if value not in self.by_option]

    def value(self, row: Row, bounded: bool = True) -> Value | None:
        """What the one cell says."""
        if not self.cell or not row[self.cell]:
            return None
        match self.field.kind:
            case Kind.CHOICE:
                return self.vocabulary.choice(row, self.cell)
            case Kind.LABELS:
                return self.vocabulary.labels(row, self.cell)
            case Kind.NUMBER:
                number = row.decimal(self.cell)
                if bounded and number is not None:
                    self._check_bounds(row, number)
                return number
            case _:
                return row[self.cell]

    def flags(self, row: Row) -> dict[str, bool]:
        """The options whose columns are filled in. They must agree with the one cell, if that is filled in too."""
        given = {value: said for value, column in self.by_option.items() if (said := flag(row, column)) is not None}
        if given and isinstance(listed := self.value(row), list):
            for value, said in given.items():
                if said != (value in listed):
                    raise row.refuse(self.by_option[value], f"it disagrees with the column {self.cell}. Correct one.")
        return given

    def require_all(self, row: Row, filled: Collection[str]) -> None:
        for value, column in self.by_option.items():
            if value not in filled:
                raise row.refuse(column, f"it is blank, but other options of {self.field.slug} are not. Fill it in.")

    def _check_bounds(self, row: Row, number: float) -> None:
        low, high, written = self.field.minimum, self.field.maximum, quoted(row[self.cell])
        if low is not None and number < low:
            raise row.refuse(self.cell, f"{written} is below the minimum of {low:g}. Correct it, or leave it blank.")
        if high is not None and number > high:
            raise row.refuse(self.cell, f"{written} is above the maximum of {high:g}. Correct it, or leave it blank.")


def find_fields(table: Table, item: Item, reserved: Collection[str]) -> list[FieldColumns]:
    """A field goes by its slug or name, and an option by its names, alone or after the field's slug."""
    fields = item.task.field_list
    columns = {fold(column): column for column in table.columns if fold(column)}
    free = {key: column for key, column in columns.items() if key not in map(fold, reserved)}

    def take(*names: str) -> str:
        return next((free.pop(key) for key in map(fold, names) if key in free), "")

    cells = {field: take(field.slug) or columns.get(fold(field.slug), "") for field in fields}
    cells = {field: cell or take(field.name, f"{field.name} ({field.unit})") for field, cell in cells.items()}
    labelled = {field: item.options_of(field) for field in fields if field.kind == Kind.LABELS}
    uses = Counter(key for options in labelled.values() for option in options for key in set(map(fold, _names(option))))

    found = []
    for field in fields:
        by_option = {}
        for option in labelled.get(field, ()):
            prefixed = [f"{field.slug}{joint}{name}" for name in _names(option) for joint in ":._"]
            alone = [name for name in _names(option) if uses[fold(name)] == 1]
            if column := take(*prefixed, *alone):
                by_option[option.value] = column
        found.append(FieldColumns(field, Vocabulary(field, item.options_of(field)), cells[field], by_option))
    return found


def _names(option: Option) -> list[str]:
    return list(filter(None, (option.value, option.label, *option.synonyms)))

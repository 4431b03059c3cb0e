"""Which columns hold an item's fields, and what a row says in them: options, numbers, texts and probabilities."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from annotations.cases.models import Item
from annotations.reads.answers import Value
from annotations.studies.definitions import Kind, Option
from annotations.studies.models import Field
from annotations.tables.names import fold
from annotations.tables.reader import Row, RowRefusal, Table
from ecgreview.imports.cells import FLAGS, flag, is_absent, quoted, structure, suggestion
from evaluations.parsing import questions
from evaluations.results.exports.cells import LABEL_SEPARATORS, NO_LABELS

_LISTED = 12

THRESHOLD = 0.5
_PROBABILITIES = "probabilities"


class Vocabulary:
    """An option goes by its value, else its letter, else its label or a synonym that no other option has."""

    def __init__(self, field: Field, options: Sequence[Option]) -> None:
        self.options = options
        self.values = [option.value for option in options]
        asked = tuple(questions.Option(option.value) for option in options if not option.retired)
        letters = questions.Question(field.slug, field.kind, options=asked, lettered=field.lettered).letters
        self._by_key = (
            _unshared((name, option.value) for option in options for name in (option.label, *option.synonyms))
            | _unshared(
                (written, option.value)
                for letter, option in zip(letters, asked, strict=False)
                for written in (letter, f"({letter})", f"{letter}. {option.value}")
            )
            | _unshared((value, value) for value in self.values)
        )

    def find(self, name: str) -> str | None:
        if name in self.values:
            return name
        return self._by_key.get(fold(name)) or self._by_key.get(fold(name).removesuffix("."))

    def require(self, row: Row, column: str, name: str) -> str:
        if (value := self.find(name)) is None:
            listed = ", ".join(self.values[:_LISTED]) + (", …" if len(self.values) > _LISTED else "")
            hint = suggestion(name, self.values) or f" The options are: {listed or 'none'}."
            raise row.refuse(column, f"{quoted(name)} is not an option.{hint}")
        return value

    def in_order(self, values: Collection[str]) -> list[str]:
        return [value for value in self.values if value in values]

    def choice(self, row: Row, column: str) -> str | None:
        cell = row[column]
        return None if is_absent(cell) and not self.find(cell) else self.require(row, column, cell)

    def labels(self, row: Row, column: str) -> list[str] | None:
        cell = row[column]
        if not self.find(cell):
            if is_absent(cell):
                return None
            if fold(cell) == NO_LABELS:
                return []
        return self.in_order({self.require(row, column, name) for name in self._names(cell)})

    def _names(self, cell: str) -> list[str]:
        if isinstance(listed := structure(cell), list):
            return [str(name) for name in listed]
        separated = _split(cell, f"[{LABEL_SEPARATORS}]") or [cell]
        readings = separated, [cell], _split(cell, f"[{LABEL_SEPARATORS},\n；，、]") or [cell]
        return next((names for names in readings if all(map(self.find, names))), separated)


def _split(cell: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(separator, cell))))


def _unshared(names: Iterable[tuple[str, str]]) -> dict[str, str]:
    meanings = defaultdict(set)
    for name, value in names:
        meanings[fold(name)].add(value)
    return {key: values.pop() for key, values in meanings.items() if key and len(values) == 1}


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


class Probabilities:
    """A response's labels where each option has a column, and the probabilities behind them."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._graded: set[str] | None = None

    def read(self, row: Row, columns: FieldColumns) -> tuple[list[str] | None, dict[str, float]]:
        graded = bool(columns.by_option) and not self._graded_columns().isdisjoint(columns.by_option.values())
        given = self._read_graded(row, columns) if graded else {v: float(f) for v, f in columns.flags(row).items()}
        if not given:
            return None, {}
        columns.require_all(row, given)
        return [value for value, chance in given.items() if chance >= THRESHOLD], given if graded else {}

    def listed(self, row: Row, fields: list[FieldColumns]) -> dict[str, dict[str, float]]:
        """Those in the one cell that an export writes, where null is a label that was not predicted."""
        if is_absent(row[_PROBABILITIES]):
            return {}
        written = structure(row[_PROBABILITIES])
        vocabularies = {columns.field.slug: columns.vocabulary for columns in fields if columns.field.has_options}
        if not isinstance(written, dict) or not all(
            slug in vocabularies
            and isinstance(chances, dict)
            and all(chance is None or _is_probability(chance) for chance in chances.values())
            for slug, chances in written.items()
        ):
            raise row.refuse(
                _PROBABILITIES, 'write them as JSON, by field and option, such as {"findings": {"AF": 0.9}}.'
            )
        return {
            slug: {vocabularies[slug].require(row, _PROBABILITIES, name): chance for name, chance in chances.items()}
            for slug, chances in written.items()
        }

    def _read_graded(self, row: Row, columns: FieldColumns) -> dict[str, float]:
        given = {}
        for value, column in columns.by_option.items():
            said = FLAGS.get(row[column].lower())
            chance = row.decimal(column) if said is None else float(said)
            if chance is not None:
                if not _is_probability(chance):
                    raise row.refuse(column, f"{quoted(row[column])} is no probability. Write a number from 0 to 1.")
                given[value] = chance
        return given

    def _graded_columns(self) -> set[str]:
        """The columns with a number between 0 and 1 in any row. Their exact 0s and 1s are probabilities too."""
        if self._graded is None:
            self._graded = set()
            for row in self._table:
                self._graded |= {c for c in self._table.columns if c not in self._graded and _is_fraction(row, c)}
        return self._graded


def _is_fraction(row: Row, column: str) -> bool:
    if row.fault or len(row[column]) > 40 or row[column] in FLAGS:
        return False
    try:
        return 0 < (row.decimal(column) or 0) < 1
    except RowRefusal:
        return False


def _is_probability(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1

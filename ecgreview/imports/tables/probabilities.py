"""A response's labels where each option has a column, and the probabilities behind them."""

from dataclasses import dataclass, field

from annotations.tables.reader import Row, RowRefusal, Table
from ecgreview.imports.tables.cells import FLAGS, is_absent, quoted, structure
from ecgreview.imports.tables.fields import FieldColumns

THRESHOLD = 0.5
_COLUMN = "probabilities"


@dataclass(frozen=True)
class ByOption:
    labels: list[str] | None = None
    probabilities: dict[str, float] = field(default_factory=dict)


class Probabilities:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._graded: set[str] | None = None

    def read(self, row: Row, columns: FieldColumns) -> ByOption:
        graded = bool(columns.by_option) and not self._graded_columns().isdisjoint(columns.by_option.values())
        given = self._read_graded(row, columns) if graded else {v: float(f) for v, f in columns.flags(row).items()}
        if not given:
            return ByOption()
        columns.require_all(row, given)
        return ByOption([value for value, chance in given.items() if chance >= THRESHOLD], given if graded else {})

    def listed(self, row: Row, fields: list[FieldColumns]) -> dict[str, dict[str, float]]:
        """Those in the one cell that an export writes, where null is a label that was not predicted."""
        if is_absent(row[_COLUMN]):
            return {}
        written = structure(row[_COLUMN])
        vocabularies = {columns.field.slug: columns.vocabulary for columns in fields if columns.field.has_options}
        if not isinstance(written, dict) or not all(
            slug in vocabularies
            and isinstance(chances, dict)
            and all(chance is None or _is_probability(chance) for chance in chances.values())
            for slug, chances in written.items()
        ):
            raise row.refuse(_COLUMN, 'write them as JSON, by field and option, such as {"findings": {"AF": 0.9}}.')
        return {
            slug: {vocabularies[slug].require(row, _COLUMN, name): chance for name, chance in chances.items()}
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

"""Finding a field's options in the words of a table."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from annotations.studies.definitions import Option
from annotations.studies.models import Field
from annotations.tables.names import fold
from annotations.tables.reader import Row
from ecgreview.imports.tables.cells import is_absent, quoted, structure, suggestion
from evaluations.parsing import questions
from evaluations.results.exports.cells import LABEL_SEPARATORS, NO_LABELS

_LISTED = 12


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

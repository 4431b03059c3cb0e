"""Numbers as people type them, with the decimal mark decided per column."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from textwrap import shorten

from annotations.errors import Refusal
from annotations.tables.cells import StoredNumber

_MISSING = {"", "-", ".", "na", "n/a", "n.a.", "nan", "<na>", "#n/a", "#nv", "null", "none", "\\n"}
_SIGNS = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | {"’": "'"})
_PLAIN = re.compile(r"[0-9eE+\-.,]*")
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?[0-9])(?:[1-9][0-9]{{0,2}}(?:[{other} '][0-9]{{3}})+|[0-9]*+)"
        rf"(?:[{mark}][0-9]*+)?(?:e[+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}


class BadNumber(Refusal):
    """A cell holds no usable number. From `parse_column`, `index` is its place in the column."""

    index = 0


class AmbiguousNumber(BadNumber):
    """A cell such as 1,234, which only its column can settle."""


def parse_number(cell: str, mark: str = "") -> float | None:
    """The number in a cell, or None if it is missing. `mark` is the column's decimal mark, where that is known."""
    text = _normalise(cell)
    if text in _MISSING:
        return None
    marks = ["."] if isinstance(cell, StoredNumber) else _possible_marks(text)
    if len(marks) > 1 and _AMBIGUOUS.fullmatch(text):
        if not mark:
            whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
            raise AmbiguousNumber(f"“{cell}” could be {whole} or a decimal. Write {whole} or {decimal}0.")
        marks = [mark]
    value = float(re.sub(rf"[^0-9e+\-{marks[0]}]", "", text).replace(",", ".") or "inf") if marks else math.inf
    if not math.isfinite(value):
        raise BadNumber(f"“{shorten(cell, 60)}” is not a number. Write digits only, or leave the cell blank.")
    return value


def decimal_mark(cells: Iterable[str], usual_mark: str = "") -> str:
    """The decimal mark that a column's cells point to, or "" if they leave it open or disagree.

    `usual_mark` is the one that goes with the file's separator. It can confirm that a mark is decimal, but it is
    too weak to turn 1.234 into 1234: many programs write decimal points between semicolons.
    """
    proven, doubtful = set(), set()
    for cell in cells:
        if not isinstance(cell, StoredNumber):
            text = _normalise(cell)
            if match := _AMBIGUOUS.fullmatch(text):
                doubtful.add(match[1])
            elif len(marks := _possible_marks(text)) == 1:
                proven.add(marks[0])
    if proven:
        return proven.pop() if len(proven) == 1 else ""
    return usual_mark if doubtful == {usual_mark} else ""


def parse_column(cells: Sequence[str], usual_mark: str = "") -> list[float | None]:
    if (plain := _parse_plain(cells)) is not None:
        return plain
    mark = decimal_mark(cells, usual_mark)
    values: list[float | None] = []
    try:
        values.extend(parse_number(cell, mark) for cell in cells)
    except BadNumber as error:
        error.index = len(values)
        raise
    return values


def _parse_plain(cells: Sequence[str]) -> list[float | None] | None:
    """The quick way through a signal: nothing but digits and one mark, which some cell proves to be decimal."""
    joined = "".join(cells)
    marks = [mark for mark in ".," if mark in joined]
    if len(marks) > 1 or not _PLAIN.fullmatch(joined):
        return None
    if not marks or any(decimal_mark([cell]) for cell in cells):
        with suppress(ValueError):
            values: list[float | None] = [float(cell.replace(",", ".")) if cell else None for cell in cells]
            return None if math.inf in values or -math.inf in values else values
    return None


def _normalise(cell: str) -> str:
    # NFKC alone would read 10² as 102.
    if not cell.isascii() and not any(unicodedata.category(character) == "No" for character in cell):
        cell = unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    return cell.strip().lower()


def _possible_marks(text: str) -> list[str]:
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(text)]

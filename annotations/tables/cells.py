"""Cells as text, and the rows that every file format is reduced to."""

import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, time
from numbers import Integral, Real
from statistics import median_low

from annotations.tables.names import clean, fold

HEADER_SEARCH_ROWS = 100

# Text that already starts with apostrophes gets one more, so that removing one always restores it.
_FORMULA = re.compile(r"[\s']*+[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class StoredNumber(str):
    """The text of a cell that the file holds as a number, so that its decimal mark is beyond doubt."""


@dataclass(frozen=True, slots=True)
class RawRow:
    number: int
    cells: list[str]
    fault: str = ""


def as_text(value: object) -> str:
    match value:
        case str():
            return value and clean(value)
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case int() | Integral():
            return StoredNumber(value)
        case Real():
            return "" if math.isnan(value) else StoredNumber(repr(float(value) + 0.0).removesuffix(".0"))
        case date() | time():
            return value.isoformat()
        case dict() | list() | tuple():
            return clean(json.dumps(value, ensure_ascii=False, default=str))
        case _ if hasattr(value, "tolist"):  # NumPy's booleans and arrays.
            return as_text(value.tolist())
        case _:
            return clean(str(value))


def trim(text: str) -> str:
    """Without the differences that nobody can see: kinds of line end and space, and how accents are stored."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if "\r" in text:
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()
    return text if isinstance(text, StoredNumber) else text.strip()


def spreadsheet_cell(text: str) -> str:
    return trim(unguard(text.lstrip())) if "'" in text else trim(text)


def is_tidy(row: str) -> bool:
    """Whether `spreadsheet_cell` could do no more than strip the cells of this row, which is far quicker."""
    return "'" not in row and "\r" not in row and "\xa0" not in row and unicodedata.is_normalized("NFC", row)


def count_expected(names: Iterable[str], expect: Collection[str]) -> int:
    return len({fold(name) for name in names} & {fold(name) for name in expect})


def find_header(head: Sequence[RawRow], expect: Collection[str]) -> RawRow | None:
    """The row that names the columns. Titles and "Exported by, X" lines above it are told by having few cells."""
    if not head:
        return None
    if expect:
        best = max(head, key=lambda row: (count_expected(row.cells, expect), min(_filled(row), 3)))
        return best if count_expected(best.cells, expect) else None
    usual = median_low(map(_filled, head[len(head) // 2 :]))
    return next(row for row in head if 2 * _filled(row) > usual)


def _filled(row: RawRow) -> int:
    return sum(map(bool, row.cells))


def guard(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula, in a way that `unguard` undoes."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

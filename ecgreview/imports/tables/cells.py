"""The plain kinds of cell that record tables share: yes or no, one of a few words, JSON, a repeat's number."""

import ast
import json
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from typing import TypeVar

from annotations.tables.names import clean, fold
from annotations.tables.reader import Row
from evaluations.runs.plans import MAX_REPEATS

_Word = TypeVar("_Word", bound=StrEnum)

# How R, pandas, Excel and databases write a missing value.
_ABSENT = {"", "-", "na", "n/a", "nan", "<na>", "#n/a", "null", "\\n"}
_YES = ("1", "1.0", "1,0", "true", "yes", "y", "wahr", "ja", "vrai", "oui", "是")
_NO = ("0", "0.0", "0,0", "false", "no", "n", "falsch", "nein", "faux", "non", "否")
FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


def is_absent(cell: str) -> bool:
    return cell.lower() in _ABSENT


def quoted(text: str) -> str:
    return f"“{text}”" if len(text) <= 60 else f"“{text[:57]}…”"


def likely(text: str, names: Iterable[str]) -> str:
    """The name that the text may be a misspelling of, or ""."""
    by_key = {fold(name): name for name in names}
    close = get_close_matches(fold(text[:300]), by_key, n=1, cutoff=0.78)
    return by_key[close[0]] if close else ""


def suggestion(text: str, names: Iterable[str]) -> str:
    name = likely(text, names)
    return f" Did you mean {quoted(name)}?" if name else ""


def flag(row: Row, column: str) -> bool | None:
    cell = row[column]
    if is_absent(cell):
        return None
    if cell.lower() in FLAGS:
        return FLAGS[cell.lower()]
    if cell[0].isdigit() and (number := row.decimal(column)) in (0, 1):
        return bool(number)
    raise row.refuse(column, f"{quoted(cell)} is neither yes nor no. Write 1 or 0.")


def word(row: Row, column: str, words: type[_Word]) -> _Word | None:
    cell = row[column]
    if is_absent(cell):
        return None
    written = fold(cell).removesuffix(".")
    for each in words:
        if fold(each) == written:
            return each
    raise row.refuse(column, f"{quoted(cell)} is not one of {', '.join(words)}. Write one of these.")


def repeat(row: Row) -> int:
    number = row.decimal("repeat")
    if number is None:
        return 1
    if not number.is_integer() or not 1 <= number <= MAX_REPEATS:
        raise row.refuse("repeat", f"{quoted(row['repeat'])} is no repeat. Number them from 1 to {MAX_REPEATS}.")
    return int(number)


def structure(cell: str) -> object:
    """The list or mapping in a cell, written as JSON or as pandas saves one. None if there is none."""
    if cell.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            try:
                return _cleaned(parse(cell))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def _cleaned(value: object) -> object:
    """An escape inside JSON can bring back the characters that the reader removed."""
    if isinstance(value, list):
        return [_cleaned(each) for each in value]
    if isinstance(value, dict):
        return {clean(str(key)): _cleaned(each) for key, each in value.items()}
    return clean(value) if isinstance(value, str) else value

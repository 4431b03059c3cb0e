"""The plain kinds of cell that imported tables share: yes or no, one of a few words, a whole number, JSON."""

import ast
import json
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from typing import TypeVar

from annotations.tables.names import clean_json, fold
from annotations.tables.reader import Row
from evaluations.runs.plans import MAX_REPEATS

_Word = TypeVar("_Word", bound=StrEnum)

# How R, pandas, Excel and databases write a missing value.
_ABSENT = {"", "-", "na", "n/a", "nan", "<na>", "#n/a", "null", "\\n"}
_YES = ("1", "1.0", "1,0", "true", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadeiro", "verdadero", "是")
_NO = ("0", "0.0", "0,0", "false", "no", "n", "falsch", "nein", "faux", "non", "falso", "否")
FLAGS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


def is_absent(cell: str) -> bool:
    return cell.lower() in _ABSENT


def quoted(text: str) -> str:
    return f"“{text}”" if len(text) <= 60 else f"“{text[:57]}…”"


def closest_name(text: str, names: Iterable[str]) -> str:
    """The name that the text may be a misspelling of, or ""."""
    by_key = {fold(name): name for name in names}
    close = get_close_matches(fold(text[:300]), by_key, n=1, cutoff=0.78)
    return by_key[close[0]] if close else ""


def suggestion(text: str, names: Iterable[str]) -> str:
    name = closest_name(text, names)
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


def whole_number(row: Row, column: str, within: range | None = None) -> int | None:
    """It may be written as `15709.0` or `00007`."""
    number = row.decimal(column)
    if number is not None and not (number.is_integer() and (within is None or int(number) in within)):
        bounds = f" from {within[0]} to {within[-1]:,}" if within else ""
        raise row.refuse(column, f"{quoted(row[column])} is not a whole number{bounds}. Correct it.")
    return None if number is None else int(number)


def repeat(row: Row) -> int:
    return whole_number(row, "repeat", range(1, MAX_REPEATS + 1)) or 1


def structure(cell: str) -> object:
    """The list or mapping in a cell, written as JSON or as pandas saves one. None if there is none."""
    if cell.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            try:
                return clean_json(parse(cell))
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None

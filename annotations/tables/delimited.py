"""Rows of CSV and TSV files."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path

from annotations.errors import Refusal
from annotations.tables.cells import HEADER_SEARCH_ROWS, RawRow, find_header, is_tidy, spreadsheet_cell
from annotations.tables.encoding import read_lines
from annotations.tables.limits import MAX_ROW_CHARACTERS, MB

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])"?[,;\t ]*\n?', re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*\s*")
_DECIMAL_COMMA = re.compile(r"\s*-?\d+(,\d+)?\s*")
_BAD_QUOTE = 'a quotation mark is not closed, or text follows it. Inside a quoted cell, write " as "".'
_CUT_OFF = "the file ends in the middle of this row. Export it again, or complete the row."

csv.field_size_limit(2 * MAX_ROW_CHARACTERS)


def find_separator(path: Path, encoding: str, expect: Collection[str]) -> str:
    lines = _first_lines(path, encoding)
    if lines and (stated := _SEPARATOR_LINE.fullmatch(lines[0])):
        return stated[1]
    if len(lines) > 1 and "," not in lines[0] and all(map(_DECIMAL_COMMA.fullmatch, filter(str.strip, lines[1:]))):
        return ";"
    heads = {each: list(islice(split_rows(lines, each), HEADER_SEARCH_ROWS)) for each in ",;\t|"}
    if expect and (headers := {each: row for each, head in heads.items() if (row := find_header(head, expect))}):
        return max(headers, key=lambda each: len(headers[each].cells))
    # Commas come last among equals, because they may be decimal.
    best = max("\t;,|", key=lambda each: _regularity(heads[each]))
    return best if _regularity(heads[best]) else ","


def split_rows(lines: Iterable[str], separator: str) -> Iterator[RawRow]:
    """The non-blank rows. A stray quotation mark spoils only its own line, not those that it would swallow."""
    cell = rf' *+"(?:[^"]++|"")*+" *+|(?! *+")[^{re.escape(separator)}]*+'
    well_quoted = re.compile(rf"(?:{cell})(?:{re.escape(separator)}(?:{cell}))*+\n?")
    feed = _Feed(lines)
    number = width = 0
    for cells in csv.reader(feed, delimiter=separator, skipinitialspace=True):
        text = "".join(feed.taken)
        if number == 0 and _SEPARATOR_LINE.fullmatch(text):
            feed.accept()
            continue
        number += 1
        fault = ""
        if '"' in text and not well_quoted.fullmatch(text):
            cells, fault = feed.taken[0].split(separator), _BAD_QUOTE
            feed.give_back_all_but_first(number)
        elif len(cells) < width and not text.endswith("\n"):
            fault = _CUT_OFF
        feed.accept()
        cells = list(map(str.strip if is_tidy(text) else spreadsheet_cell, cells))
        if any(cells) and not _CODE_FENCE.fullmatch(text):
            width = len(cells)
            yield RawRow(number, cells, fault)


class _Feed:
    """Hands lines to the csv module, and remembers those of the current row so that they can be read again."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.taken: list[str] = []
        self._lines = iter(lines)
        self._again: deque[str] = deque()
        self._row_size = self._reread_size = 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if self._row_size > MAX_ROW_CHARACTERS:
            raise StopIteration
        line = self._again.popleft() if self._again else next(self._lines)
        self.taken.append(line)
        self._row_size += len(line)
        return line

    def accept(self) -> None:
        self.taken.clear()
        self._row_size = 0

    def give_back_all_but_first(self, number: int) -> None:
        self._reread_size += self._row_size - len(self.taken[0])
        if self._reread_size > 2 * MAX_ROW_CHARACTERS:
            raise Refusal(f"Row {number} and others: {_BAD_QUOTE}")
        self._again.extendleft(reversed(self.taken[1:]))


def _first_lines(path: Path, encoding: str) -> list[str]:
    lines, size = [], 0
    for line in islice(read_lines(path, encoding), 10 * HEADER_SEARCH_ROWS):
        lines.append(line)
        if (size := size + len(line)) > MB:
            break
    return lines


def _regularity(rows: list[RawRow]) -> float:
    """The share of rows that have the commonest number of cells, of those with more than one."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1 and not row.fault)
    return max(widths.values()) / len(rows) if widths else 0

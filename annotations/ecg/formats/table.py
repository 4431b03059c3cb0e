"""A signal saved as a table: a column for each lead, or a row for each."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_low

import numpy as np

from annotations.ecg import limits
from annotations.ecg.channels import Channel
from annotations.ecg.formats import clock
from annotations.ecg.formats.contents import Contents, Source
from annotations.ecg.formats.waveforms import MIN_SAMPLES, look_like_waveforms
from annotations.ecg.leads import leads_named
from annotations.ecg.recording import Samples
from annotations.ecg.units import unit_named
from annotations.errors import Refusal
from annotations.tables.numbers import BadNumber, decimal_mark, parse_column
from annotations.tables.reader import read_grid

Row = tuple[int, list[str]]

_SURVEY_ROWS = 2000
_HEADER_ROWS = 100

_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?|nan?", re.IGNORECASE)
_UNIT_SUFFIX = re.compile(r"(.*?)[\s_/,(\[]+(?:in )?((?:0\.1 ?)?(?:[mμu] )?[^\W\d_]+)[)\]']*", re.IGNORECASE)
_ID_LABEL = re.compile(r"(.*[\W_])?(id|case|record|patient|subject|exam|file)([\W_]?(id|name|no))?", re.IGNORECASE)
_STATED_RATE = re.compile(
    r"\b(?:sampl\w*[ _]?(?:rate|freq\w*)|fs|abtast\w+)\W{0,5}(?:hz\W{0,5})?(\d+(?:[.,]\d+)?) ?(k?)", re.IGNORECASE
)
_STATED_UNIT = re.compile(r"\b(?:units?|einheit)\W{1,5}((?:0\.1 ?)?\w+)", re.IGNORECASE)


@dataclass(frozen=True)
class _Column:
    label: str
    unit: str
    cells: tuple[str, ...]


@dataclass(frozen=True)
class _Sheet:
    title: str
    columns: list[_Column]
    row_numbers: list[int]
    overlong_row: int | None

    def numbers(self, column: _Column) -> Samples:
        # One lead alone may not show whether 1,234 is a decimal, but all of them together do.
        mark = decimal_mark(cell for other in self.columns for cell in other.cells[:20])
        try:
            return np.array(parse_column(column.cells, mark), dtype=np.float64)
        except BadNumber as error:
            name = column.label or self.columns.index(column) + 1
            raise Refusal(f"Row {self.row_numbers[error.index]}, column {name}: {error}") from None

    def numbers_if_any(self, column: _Column) -> Samples:
        with suppress(Refusal):
            return self.numbers(column)
        return np.empty(0)


def is_signal(path: Path, head: bytes) -> bool:
    """Whether the file is a table of samples, rather than of cases or labels, or no table at all."""
    if re.match(rb"\W{0,8}?(\{|\[\s*[{\[])", head):  # JSON has to be parsed whole, and holds questions or answers.
        return False
    rows: list[Row] = []
    with suppress(Refusal):  # The rows before a damaged one still show what the file is.
        rows.extend(islice(_rows(path), _SURVEY_ROWS))
    sheet = _sheet(rows)
    columns = [column for column in sheet.columns if not clock.is_time(column.label)]
    names = leads_named([column.label for column in columns])
    leads = [column for column, name in zip(columns, names, strict=True) if name]
    has_ids = any(_ID_LABEL.fullmatch(column.label) for column in columns)
    if 2 * len(leads) > len(columns) and not has_ids:
        return True
    if not leads and (has_ids or len(columns) > limits.MAX_CHANNELS):
        return False
    values = [sheet.numbers_if_any(column) for column in leads or columns]
    return all(column.size for column in values) and look_like_waveforms([v for v in values if not _only_rises(v)])


def read(source: Source) -> Contents:
    limits.check_bytes(source.path.stat().st_size, limits.MAX_TEXT_BYTES)
    sheet = _sheet(list(_rows(source.path)))
    if sheet.overlong_row:
        raise Refusal(f"Row {sheet.overlong_row} has more cells than there are columns; check its separators.")
    rate_hz = None
    if stated := _STATED_RATE.search(sheet.title):
        rate_hz = float(stated[1].replace(",", ".")) * (1000 if stated[2] else 1)
    unit = stated[1] if (stated := _STATED_UNIT.search(sheet.title)) else ""

    names = leads_named([column.label for column in sheet.columns])
    signals = []
    for column, name in zip(sheet.columns, names, strict=True):
        values = (
            sheet.numbers(column) if name or not (any(names) or _is_clock(column)) else sheet.numbers_if_any(column)
        )
        if _ID_LABEL.fullmatch(column.label):
            _check_one_recording(column)
        elif _is_clock(column) and not name:
            rate_hz = rate_hz or clock.rate_of(clock.clock_seconds(column.cells), "s", sheet.row_numbers)
        elif clock.is_time(column.label) or (not column.label and _only_rises(values)):
            rate_hz = rate_hz or clock.rate_of(values, f"{column.label} {column.unit}", sheet.row_numbers)
        elif name or not _only_rises(values):
            signals.append((column, values))
    return Contents([Channel(column.label, values, column.unit or unit, rate_hz) for column, values in signals])


def _rows(path: Path) -> Iterator[Row]:
    n_cells = 0
    for number, cells in read_grid(path):
        if len(cells) == 1:  # Separated by spaces, as NumPy and MATLAB save.
            cells = re.findall(r"(?:(?:Lead|ECG) )?\S+(?: [(\[]\S+)?", cells[0].lstrip("#"), re.IGNORECASE)
        n_cells += len(cells)
        limits.check_signal(1, n_cells)
        yield number, cells


def _sheet(rows: list[Row]) -> _Sheet:
    """Split the rows into titles, a header, perhaps a row of units, and samples."""
    titles: list[Row] = []
    wide = [cells for _, cells in rows if len(cells) >= MIN_SAMPLES]
    if 0 < len(wide) < _HEADER_ROWS and len(rows) < _HEADER_ROWS:
        titles = [row for row in rows if len(row[1]) < MIN_SAMPLES]
        rows = list(enumerate(map(list, zip_longest(*wide, fillvalue="")), start=1))
    while rows and not _count_numeric(rows[-1][1]):  # A closing remark.
        rows.pop()
    if not rows:
        return _Sheet("", [], [], None)

    at, start = _header_and_first_sample(rows)
    labels = rows[at][1] if at is not None else []
    units = rows[start - 1][1] if at is not None and start - 1 > at else []
    titles += rows[: start if at is None else at]
    body = rows[start:]
    width = median_low(len(cells) for _, cells in body)
    if labels and len(labels) == width - 1 and body[0][1][-1]:  # R leaves its column of row numbers unnamed.
        labels = ["", *labels]
    width = max(width, len(labels))
    overlong = next((number for number, cells in body if any(cells[width:])), None)
    grid = zip_longest(*(cells[:width] for _, cells in body), fillvalue="")
    columns = [
        _column(label, unit, tuple(cells))
        for label, unit, cells in zip_longest(labels, units, grid, fillvalue="")
        if any(cells)
    ]
    title = "\n".join(" ".join(filter(None, cells)) for _, cells in titles)
    return _Sheet(title, columns, [number for number, _ in body], overlong)


def _header_and_first_sample(rows: list[Row]) -> tuple[int | None, int]:
    head = [cells for _, cells in rows[: 2 * _HEADER_ROWS]]
    usual = median_low(_count_numeric(cells) for cells in head[len(head) // 2 :])
    width = median_low(len(cells) for cells in head[len(head) // 2 :])
    start = next(index for index, cells in enumerate(head) if 2 * _count_numeric(cells) > usual or not usual)
    numbering = [cell for cell in head[start] if cell]
    if len(numbering) > 2 and numbering in ([str(n + base) for n in range(len(numbering))] for base in (0, 1)):
        return start, start + 1  # pandas numbers the columns that have no name.
    # "Lead, II" above a single column is a title, so a header may not be wider than the samples.
    fitting = [index for index in range(start) if usual <= 2 * sum(map(bool, head[index])) <= 2 * width + 1]
    named = {index: sum(map(bool, leads_named([_column(cell).label for cell in head[index]]))) for index in fitting}
    at = max(reversed(fitting), key=named.__getitem__, default=None)
    if at is None or not named[at]:
        return (at if at == start - 1 else None), start
    has_units = at + 1 < start and not _count_numeric(head[at + 1])
    return at, at + 1 + has_units


def _column(label: str, unit: str = "", cells: tuple[str, ...] = ()) -> _Column:
    suffix = _UNIT_SUFFIX.fullmatch(label[:100])
    if suffix and unit_named(suffix[2]):
        return _Column(suffix[1], suffix[2], cells)
    return _Column(label[:100], unit.strip("'()[]"), cells)


def _count_numeric(cells: list[str]) -> int:
    return sum(1 for cell in cells if _NUMERIC.fullmatch(cell))


def _is_clock(column: _Column) -> bool:
    return clock.is_clock(column.cells[0])


def _only_rises(values: Samples) -> bool:
    """As times and row numbers do, and no lead does."""
    return values.size > 2 and bool((np.diff(values) > 0).all())


def _check_one_recording(ids: _Column) -> None:
    if 1 < len(set(ids.cells) - {""}) <= len(ids.cells) / 2:
        raise Refusal(f"The column {ids.label} shows that the table holds several ECGs; save each in its own file.")

"""Writes tables as one Excel workbook, piece by piece, without losing what exceeds Excel's limits.

openpyxl hands over only a finished workbook, built in temporary files, whereas a download must begin at once.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

from annotations.errors import Refusal
from annotations.tables.cells import StoredNumber, as_text
from annotations.tables.formulas import guard

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
LONG_TEXTS = "long_texts"
LONG_TEXT_COLUMNS = ("sheet", "cell", "part", "text")
MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767
_MAX_SHEET_BYTES = 1_500_000_000  # Beyond 2 GiB a streamed member needs ZIP64, which Excel may refuse.
_PART = MAX_CELL // 2  # Excel counts UTF-16 units, and a character may take two.
_CUT = f" [Cut here. The whole text is in the sheet {LONG_TEXTS}.]"
_CHUNK_BYTES, _SPOOL_BYTES = 64_000, 32_000_000
_WIDTHS = 12, 80

_EXACT_NUMBER = re.compile(r"-?(\d{1,15}|\d+\.\d+|\d(\.\d+)?e[+-]\d+)")
# What XML cannot hold or would change, and text that looks like Excel's escape for it.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN, _RELATIONS = f"{_SCHEMAS}/spreadsheetml/2006/main", f"{_SCHEMAS}/officeDocument/2006/relationships"
_HEADING, _QUOTED = ' s="1"', ' s="2"'
_STYLES = (
    f'<styleSheet xmlns="{_MAIN}"><fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts><fills count="2"><fill>'
    '<patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs><cellXfs count="3">'
    '<xf xfId="0"/><xf xfId="0" fontId="1" applyFont="1" quotePrefix="1"/><xf xfId="0" quotePrefix="1"/></cellXfs>'
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)


class Sheet(NamedTuple):
    name: str
    columns: Sequence[str]
    rows: Iterable[Mapping[str, object]]


def workbook_chunks(sheets: Sequence[Sheet]) -> Iterator[bytes]:
    """A table with too many rows goes on in `name_2`, and a text too long for a cell is kept whole in `long_texts`."""
    for sheet in sheets:
        if len(sheet.columns) > MAX_COLUMNS:
            raise Refusal(f"The table {sheet.name} has more than Excel’s {MAX_COLUMNS:,} columns. Export it as CSV.")
    return _chunks(sheets)


def _chunks(sheets: Sequence[Sheet]) -> Iterator[bytes]:
    pipe = _Pipe()
    with SpooledTemporaryFile(_SPOOL_BYTES) as long_texts, ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        book = _Book(archive, pipe, long_texts)
        for sheet in sheets:
            yield from book.add(sheet)
        if long_texts.tell():
            long_texts.seek(0)
            parts = (dict(zip(LONG_TEXT_COLUMNS, json.loads(line), strict=True)) for line in long_texts)
            yield from book.add(Sheet(LONG_TEXTS, LONG_TEXT_COLUMNS, parts))
        for path, xml in _contents(book.names).items():
            archive.writestr(path, _XML + xml)
    yield pipe.drain()


class _Pipe(io.RawIOBase):
    """It cannot seek, so the archive never goes back to what has been sent."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def drain(self) -> bytes:
        data, self.held = bytes(self.held), bytearray()
        return data


class _Book:
    def __init__(self, archive: ZipFile, pipe: _Pipe, long_texts: IO[bytes]) -> None:
        self.archive, self.pipe, self.long_texts = archive, pipe, long_texts
        self.names: list[str] = []

    def add(self, sheet: Sheet) -> Iterator[bytes]:
        rows, letters = iter(sheet.rows), [_letters(n) for n in range(len(sheet.columns))]
        row, first = next(rows, None), len(self.names)
        while row is not None or len(self.names) == first:
            self.names.append(sheet.name if len(self.names) == first else f"{sheet.name}_{len(self.names) - first + 1}")
            with self.archive.open(f"xl/worksheets/sheet{len(self.names)}.xml", "w") as part:
                size = part.write((_opening(sheet.columns, row or {}) + self._row(1, letters, sheet.columns)).encode())
                number = 1
                while row is not None and number < MAX_ROWS and size < _MAX_SHEET_BYTES:
                    number += 1
                    size += part.write(self._row(number, letters, map(row.get, sheet.columns)).encode())
                    row = next(rows, None)
                    if len(self.pipe.held) > _CHUNK_BYTES:
                        yield self.pipe.drain()
                part.write(b"</sheetData></worksheet>")

    def _row(self, number: int, letters: Sequence[str], values: Iterable[object]) -> str:
        cells = (
            self._cell(f"{letter}{number}", value, number == 1)
            for letter, value in zip(letters, values, strict=True)
            if value is not None
        )
        return f'<row r="{number}">{"".join(cells)}</row>'

    def _cell(self, place: str, value: object, heading: bool) -> str:
        if isinstance(value, bool):
            return f'<c r="{place}" t="b"><v>{value:d}</v></c>'
        text = value if isinstance(value, StoredNumber) else as_text(value)
        if not text:
            return ""
        if isinstance(text, StoredNumber) and _EXACT_NUMBER.fullmatch(text):
            return f'<c r="{place}"><v>{text}</v></c>'
        if len(text) > _PART and len(text.encode("utf-16-le")) > 2 * MAX_CELL:
            for n, start in enumerate(range(0, len(text), _PART), 1):
                self.long_texts.write(json.dumps([self.names[-1], place, n, text[start : start + _PART]]).encode())
                self.long_texts.write(b"\n")
            text = text[: _PART - len(_CUT)] + _CUT
        # A string is never run as a formula. The quote prefix keeps it so when someone edits the cell.
        style = _HEADING if heading else _QUOTED if guard(text) != text else ""
        written = escape(_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
        return f'<c r="{place}" t="inlineStr"{style}><is><t xml:space="preserve">{written}</t></is></c>'


def _letters(column: int) -> str:
    higher, last = divmod(column, 26)
    return (_letters(higher - 1) if higher else "") + chr(ord("A") + last)


def _opening(columns: Sequence[str], first: Mapping[str, object]) -> str:
    """The headings stay in view, and the columns fit them and the first row."""
    lengths = (max(len(name), len(text) if isinstance(text := first.get(name), str) else 0) for name in columns)
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{min(max(length + 3, _WIDTHS[0]), _WIDTHS[1])}" customWidth="1"/>'
        for n, length in enumerate(lengths, 1)
    )
    return (
        f'{_XML}<worksheet xmlns="{_MAIN}"><sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
        f"<cols>{widths}</cols><sheetData>"
    )


def _contents(names: Sequence[str]) -> dict[str, str]:
    """The parts that say what the workbook holds. They come last, when its sheets are known."""
    parts = [*(("worksheet", f"worksheets/sheet{n}.xml") for n in range(1, len(names) + 1)), ("styles", "styles.xml")]
    types = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{MEDIA_TYPE.removesuffix("sheet")}{kind}+xml"/>'
        for kind, path in chain(parts, [("sheet.main", "workbook.xml")])
    )
    sheets = "".join(f'<sheet name={quoteattr(name)} sheetId="{n}" r:id="rId{n}"/>' for n, name in enumerate(names, 1))
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relations([("officeDocument", "xl/workbook.xml")]),
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{sheets}</sheets></workbook>",
        "xl/styles.xml": _STYLES,
    }


def _relations(parts: Sequence[tuple[str, str]]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{path}"/>'
        for n, (kind, path) in enumerate(parts, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'

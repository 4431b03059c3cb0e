"""Writes tables as CSV that is safe to open in a spreadsheet and reads back the same."""

import codecs
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

from annotations.tables.cells import as_text, guard

_CHUNK_CHARACTERS = 64_000


def csv_chunks(columns: Sequence[str], rows: Iterable[Mapping[str, object]], excel: bool = False) -> Iterator[bytes]:
    """UTF-8 CSV, piece by piece. With `excel` it starts with the byte-order mark that Excel needs to see UTF-8."""
    if excel:
        yield codecs.BOM_UTF8
    buffer = io.StringIO()
    buffer.write(_line(columns))
    for row in rows:
        buffer.write(_line(map(row.get, columns)))
        if buffer.tell() > _CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer = io.StringIO()
    yield buffer.getvalue().encode()


def _line(values: Iterable[object]) -> str:
    """As the `csv` module writes it, but several times as fast on long texts."""
    cells = [text and guard(text) for text in map(as_text, values)]
    for n, cell in enumerate(cells):
        if cell and ('"' in cell or "," in cell or "\n" in cell or "\r" in cell):
            cells[n] = '"' + cell.replace('"', '""') + '"'
    return ('""' if cells == [""] else ",".join(cells)) + "\r\n"

"""Tables of references, reads, responses and grades. docs/tables.md describes their columns."""

from collections.abc import Iterator

from ecgreview.imports.benchmarks import predictions
from ecgreview.imports.entries import Entry, Source, Upload
from ecgreview.imports.tables.grades import GradeTable
from ecgreview.imports.tables.reads import ReadTable
from ecgreview.imports.tables.references import ReferenceTable
from ecgreview.imports.tables.responses import ResponseTable


def _responses(upload: Upload) -> Iterator[Entry]:
    dialect = predictions.recognise(upload)
    return dialect(upload) if dialect else ResponseTable(upload).entries()


SOURCES: dict[str, Source] = {
    "references": lambda upload: ReferenceTable(upload).entries(),
    "reads": lambda upload: ReadTable(upload).entries(),
    "responses": _responses,
    "grades": lambda upload: GradeTable(upload).entries(),
}

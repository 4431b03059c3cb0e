"""A batch's outcomes as a table."""

from collections.abc import Iterator

from annotations.tables.writer import csv_chunks
from ecgreview.imports.models import Batch, Outcome

COLUMNS = ("origin", "outcome", "case_id", "reason", "warnings", "other_files")


def report_csv(batch: Batch, excel: bool = False) -> Iterator[bytes]:
    words = {status: label.lower() for status, label in Outcome.Status.choices}
    lines = batch.outcomes.values_list("origin", "status", "case__key", "reason", "warnings", "other_files")
    rows = (dict(zip(COLUMNS, line, strict=True)) | {"outcome": words[line[1]]} for line in lines.iterator())
    return csv_chunks(COLUMNS, rows, excel)

import csv
import io

from evaluations.results.exports.tables import EXPORTS, export_table


def exported(study, table):
    study.refresh_from_db()
    return b"".join(export_table(study, EXPORTS[table], None)).decode()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def exported_rows(study, table, *columns):
    """Each row as a dict, or as a tuple of these columns."""
    rows = rows_of(exported(study, table))
    return [tuple(row[column] for column in columns) for row in rows] if columns else rows

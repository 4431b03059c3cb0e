"""Reading a report as its reader would."""

import html
import re

from evaluations.results.derived import derived_now
from evaluations.results.report.findings import find
from evaluations.results.report.writing import as_file, export_report
from evaluations.results.scoring.scope import EVERYTHING


def report_of(study, scope=EVERYTHING):
    study.refresh_from_db()
    return export_report(study, derived_now(study, scope, find), None)


def words(report):
    body = as_file(report).decode().partition("<main>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def rows(report, title):
    [table] = [block for block in report.blocks if block.kind == "table" and block.title == title]
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]

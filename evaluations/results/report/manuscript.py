"""The manuscript's zip: the Word files, each figure as files of its own, and the tables behind them all as CSV."""

import hashlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from zipfile import ZIP_DEFLATED, ZipFile

from django.utils import timezone
from pydantic import BaseModel

from annotations.accounts.models import User
from annotations.studies import audit
from annotations.studies.models import Study
from annotations.tables.writer import csv_chunks
from annotations.tables.xlsx import Worksheet
from evaluations.results.exports.tables import DICTIONARY
from evaluations.results.figures import journal
from evaluations.results.models import Snapshot
from evaluations.results.report.arranging import arrange_first_format
from evaluations.results.report.document import NOTHING, SIMULATED, Flow, Report, ReportFigure, ReportTable
from evaluations.results.report.findings import NO_FINDINGS
from evaluations.results.report.sealing import Seals, key_points_in
from evaluations.results.report.snapshots import Frozen, document_of, take_moment, unsealed
from evaluations.results.report.tripod import checklist
from evaluations.results.report.word import WordFile
from evaluations.results.report.writing import write_report
from evaluations.results.scoring.evidence import Evidence
from evaluations.results.scoring.revisions import current_revision

MEDIA_TYPE = "application/zip"
FIRST_FORMAT_LACKS = (
    "This snapshot was frozen before ecgreview wrote manuscripts. Its numbers are by the methods of that version, and "
    "nothing is added from the live study. It lacks results in prose, the table of scores by task, the tables of "
    "patients, reference findings and missed key points, and the newer figures. Its own figures are SVG files with "
    "their titles and notes drawn in. They have no 300 dpi file and no CSV, but tables/scores.csv has the scores. "
    "For all of these, freeze a new snapshot."
)
# A manuscript leaves the study, so it has no row that names a reader or a grader.
_NAMES = ("rater_a", "rater_b", "grader", "reader")
_OF_PEOPLE = ("graders", "reader-scores")
_ESTIMATE = re.compile(r"(?P<value>[^\n]+)\n(?P<low>[−+\d.]+) to (?P<high>[−+\d.]+)(?: \[\w+\])?(?:\n.*)?")
_NUMBER = re.compile(r"([−+]?[\d,.]+%?)(?:\n\[\w+\])?")


class Prepared(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    """A manuscript that waits in the cache to be downloaded."""

    archive: bytes
    key_points: str
    """The seals of those that it quotes."""


def edition_of(study: Study, snapshot: Snapshot | None) -> str:
    """A name that differs whenever the manuscript would.

    The revision covers only the results. The methods also rest on other records, such as the readers' specialties.
    """
    if snapshot:
        contents = Seals(study).opened(document_of(snapshot))
    else:
        methods = write_report(study, NO_FINDINGS).model_dump_json(exclude={"written_at"})
        contents = current_revision(study).stamp + methods
    return hashlib.sha256(contents.encode()).hexdigest()[:16]


def prepare(evidence: Evidence, snapshot_id: int | None, edition: str) -> Prepared:
    """A worker's part. The `edition` only names its place in the cache."""
    study = evidence.study
    snapshot = study.snapshots.get(pk=snapshot_id) if snapshot_id else None
    document = document_of(snapshot) if snapshot else take_moment(study, evidence.scope).document
    return Prepared(archive=_archive(unsealed(study, document), snapshot), key_points="".join(key_points_in(document)))


def export_manuscript(study: Study, frozen: Frozen, snapshot: Snapshot | None, actor: User | None) -> bytes:
    """`frozen` is the snapshot's contents or, without one, the live results."""
    record_export(study, snapshot, actor)
    return _archive(frozen, snapshot)


def record_export(study: Study, snapshot: Snapshot | None, actor: User | None) -> None:
    audit.record(study, actor, "manuscript.exported", snapshot or study)


def _archive(frozen: Frozen, snapshot: Snapshot | None) -> bytes:
    with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, contents in _files(frozen, snapshot):
            archive.writestr(name, contents)
    return file.getvalue()


def _files(frozen: Frozen, snapshot: Snapshot | None) -> Iterator[tuple[str, bytes]]:
    report, is_first_format = frozen.report, snapshot is not None and snapshot.format == 1
    blocks = arrange_first_format(report.blocks) if is_first_format else report.blocks
    notes = [SIMULATED] * report.simulated + [FIRST_FORMAT_LACKS] * is_first_format + report.cautions
    images = {}
    for picture in (block for block in blocks if isinstance(block, ReportFigure)):
        yield f"figures/{picture.label}.svg", picture.svg.encode()
        if picture.chart:
            images[picture.label] = drawn = journal.artwork(picture.chart, ["pdf", "png"])
            yield from ((f"figures/{picture.label}.{extension}", image) for extension, image in drawn.files.items())
            yield f"tables/{picture.label}.csv", _csv(journal.table(picture.chart), report)
            if drawn.lacking:
                notes.append(f"{picture.label} has boxes in place of {drawn.lacking}: the server has no font for them.")
    for table in (block for block in blocks if isinstance(block, ReportTable | Flow)):
        yield f"tables/{table.label}.csv", _csv(_rows(table.as_table() if isinstance(table, Flow) else table), report)
    for sheet in _without_people(frozen.sheets):
        yield f"tables/{sheet.name}.csv", b"".join(csv_chunks(sheet.columns, sheet.rows, excel=True))
    about = _about(report, snapshot)
    yield "manuscript.docx", WordFile(report, report.title, about, notes).write(blocks, images)
    title = f"TRIPOD-LLM checklist: {report.title}"
    yield "tripod-llm.docx", WordFile(report, title, about).write(list(checklist(blocks)), {})


def _about(report: Report, snapshot: Snapshot | None) -> str:
    origin = f"the snapshot “{snapshot.name}”, frozen" if snapshot else "the live results, as they stood"
    at = timezone.localtime(report.written_at)
    return f"Written by ecgreview {report.version} from {origin} on {at.day} {at:%B %Y at %H:%M %Z}."


def _without_people(sheets: Mapping[str, Worksheet]) -> Iterator[Worksheet]:
    for name, sheet in sheets.items():
        if name == DICTIONARY:
            yield sheet._replace(rows=[row for row in sheet.rows if row["table"] not in _OF_PEOPLE])
        elif name not in _OF_PEOPLE:
            yield sheet._replace(rows=[row for row in sheet.rows if not any(map(row.get, _NAMES))])


def _rows(table: ReportTable) -> list[dict[str, str]]:
    """As printed, but with an interval's limits in columns of their own and numbers that a spreadsheet can read."""
    rows: list[dict[str, str]] = [{} for _ in table.rows]
    for n, (heading, *cells) in enumerate(zip(table.columns, *table.rows, strict=True)):
        name = " ".join(heading.split())
        name += f" ({n + 1})" * (name in rows[0])
        found = [_ESTIMATE.fullmatch(cell) if n >= table.words else None for cell in cells]
        has_intervals, above = any(found), ""
        for row, cell, parts in zip(rows, cells, found, strict=True):
            if n < table.words:
                row[name] = above = (cell or above * (n == 0)).replace("\n", "; ")
                continue
            row[name] = _number(parts["value"] if parts else cell)
            if has_intervals:
                unit = "%" * row[name].endswith("%")
                row |= {f"{name}: {end}": _number(parts[end]) + unit if parts else "" for end in ("low", "high")}
    return rows


def _number(cell: str) -> str:
    if number := _NUMBER.fullmatch(cell):
        return number[1].replace(",", "").replace("−", "-").removeprefix("+")
    return "" if cell == NOTHING else " ".join(cell.split())


def _csv(rows: Sequence[Mapping[str, object]], report: Report) -> bytes:
    marked = [{**row, "simulated": True} for row in rows] if report.simulated else rows
    return b"".join(csv_chunks(list(marked[0]) if marked else [], marked, excel=True))

"""Freezing a study's results under a name, and reading them back."""

import hashlib
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.http import QueryDict
from pydantic import BaseModel

from annotations.accounts.models import User
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Member, Study
from annotations.tables.cells import StoredNumber, as_text
from annotations.tables.names import clean
from annotations.tables.writer import csv_chunks
from annotations.tables.xlsx import Worksheet, workbook_chunks
from evaluations.results.derived import Latest, derived, derived_now
from evaluations.results.exports.tables import RESULTS, WORKBOOK, dictionary_of
from evaluations.results.models import Snapshot
from evaluations.results.report.document import Report
from evaluations.results.report.findings import find
from evaluations.results.report.sealing import METADATA, Seals
from evaluations.results.report.writing import incomplete, require_whole_study, write_report
from evaluations.results.scoring.evidence import Evidence
from evaluations.results.scoring.revisions import current_revision, one_moment, read_revision
from evaluations.results.scoring.scope import EVERYTHING, Scope

FORMAT = 2
"""Of `Frozen`. If that must change, raise this and go on reading the earlier formats.

The first format’s report has no main text and supplement, and its figures are only SVG.
"""
MAX_NAME = 100
_ATTEMPTS = 3
# Wording, and numbers that name rows. Neither is a result.
_NOT_FIGURES = ("note", "run", "simulated", "filter")
# The first release's snapshots lack these, and must not seem to differ for that.
_LATER_COLUMNS = ("shared_score", "n_shared_items", "different_graders", "conclusion", "out_of_date")

_Cell = bool | int | float | str | None


class FrozenTable(BaseModel, ser_json_inf_nan="constants"):
    columns: list[str]
    rows: list[list[_Cell]]


class Frozen(BaseModel, ser_json_inf_nan="constants"):
    tables: dict[str, FrozenTable]
    report: Report

    @property
    def sheets(self) -> dict[str, Worksheet]:
        return {
            name: Worksheet(name, table.columns, [dict(zip(table.columns, row, strict=True)) for row in table.rows])
            for name, table in self.tables.items()
        }


class Moment(NamedTuple):
    """The results as they stand, with the words of cases sealed."""

    document: str
    """A `Frozen`, as JSON."""
    sheets: list[Worksheet]
    interim: bool


def take_moment(study: Study, scope: Scope) -> Moment:
    """It is computed outside any transaction, and again if the study changed meanwhile, so that its parts agree."""
    require_whole_study(scope)
    for _ in range(_ATTEMPTS):
        study = (before := current_revision(study)).study
        with one_moment():
            findings, sheets = derived_now(study, scope, find), _live_sheets(study, scope)
        seals = Seals(study)
        tables = {sheet.name: _frozen(sheet, seals) for sheet in (dictionary_of(study, sheets), *sheets)}
        frozen, interim = Frozen(tables=tables, report=write_report(study, findings)), incomplete(study, findings)
        if read_revision(study).stamp == before.stamp:
            return Moment(frozen.model_dump_json(), sheets, bool(interim))
    raise Refusal("The results kept changing while they were being gathered. Pause the runs, or wait for them to end.")


def freeze(study: Study, name: str, actor: User | None, scope: Scope = EVERYTHING) -> Snapshot:
    name, moment = check_name(study, name), take_moment(study, scope)
    snapshot = Snapshot(
        study=study,
        name=name,
        filters=scope.query,
        format=FORMAT,
        contents=zlib.compress(moment.document.encode()),
        digests={sheet.name: _digest(sheet) for sheet in moment.sheets},
        interim=moment.interim,
        frozen_by=actor,
    )
    try:
        with transaction.atomic():
            snapshot.save()
            audit.record(study, actor, "snapshot.frozen", snapshot)
    except IntegrityError:
        raise _taken(name) from None
    return snapshot


def check_name(study: Study, name: str) -> str:
    name = " ".join(clean(name).split())
    if not 0 < len(name) <= MAX_NAME:
        raise Refusal(f"Give the snapshot a name of at most {MAX_NAME} characters, such as “First submission”.")
    if Snapshot.objects.filter(study=study, name=name).exists():
        raise _taken(name)
    return name


def _taken(name: str) -> Refusal:
    return Refusal(f"There is already a snapshot named “{name}”, and a snapshot is never replaced.")


def find_snapshot(study: Study, name: str) -> Snapshot:
    if snapshot := Snapshot.objects.filter(study=study, name=" ".join(clean(name).split())).first():
        return snapshot
    names = ", ".join(Snapshot.objects.filter(study=study).values_list("name", flat=True))
    raise Refusal(f"There is no snapshot '{name}'. " + (f"The snapshots are: {names}." if names else "There is none."))


def document_of(snapshot: Snapshot) -> str:
    """Still sealed."""
    if snapshot.format > FORMAT:
        raise Refusal(f"“{snapshot.name}” was frozen by a newer version of ecgreview. Upgrade to open it.")
    return zlib.decompress(snapshot.contents).decode()


def unsealed(study: Study, document: str, member: Member | None = None) -> Frozen:
    return Frozen.model_validate_json(Seals(study).opened(document, member))


def contents_of(snapshot: Snapshot, member: Member | None = None) -> Frozen:
    return unsealed(snapshot.study, document_of(snapshot), member)


def export_frozen(snapshot: Snapshot, table: str, actor: User | None, excel: bool = False) -> Iterator[bytes]:
    """One of its tables as CSV, or all as the workbook."""
    sheets = contents_of(snapshot).sheets
    if table == WORKBOOK:
        chunks = workbook_chunks(list(sheets.values()))
    elif table in sheets:
        chunks = csv_chunks(sheets[table].columns, sheets[table].rows, excel)
    else:
        raise Refusal(f"A snapshot holds no table '{table}'. It holds: {', '.join(sheets)}.")
    audit.record(snapshot.study, actor, "table.exported", snapshot, table=table)
    return chunks


def export_frozen_report(snapshot: Snapshot, actor: User | None, member: Member | None = None) -> Report:
    report = contents_of(snapshot, member).report
    audit.record(snapshot.study, actor, "report.exported", snapshot)
    return report


def changed_since(snapshot: Snapshot, wait: bool = False) -> list[str] | None:
    """The tables whose live figures differ from the snapshot's. None while a worker is computing them."""
    study, scope = snapshot.study, Scope.from_query(QueryDict(snapshot.filters))
    live = Latest(derived_now(study, scope, _digests), True, None) if wait else derived(study, scope, _digests)
    if not live.fresh or live.value is None:
        return None
    return sorted(name for name, digest in snapshot.digests.items() if live.value.get(name) != digest)


def _digests(evidence: Evidence) -> dict[str, str]:
    return {sheet.name: _digest(sheet) for sheet in _live_sheets(evidence.study, evidence.scope)}


def _live_sheets(study: Study, scope: Scope) -> list[Worksheet]:
    """Without those that give answers away."""
    return [export.sheet(study, scope) for export in RESULTS if export.applies(study) and not export.reveals]


def _digest(sheet: Worksheet) -> str:
    """Rounded, because the last digits may differ between machines."""
    columns = [column for column in sheet.columns if column not in _NOT_FIGURES + _LATER_COLUMNS]
    digest = hashlib.sha256()
    for row in sheet.rows:
        cells = (f"{cell:z.9f}" if isinstance(cell, float) else as_text(cell) for cell in map(row.get, columns))
        digest.update(repr(list(cells)).encode())
    return digest.hexdigest()


def _frozen(sheet: Worksheet, seals: Seals) -> FrozenTable:
    def cell(row: Mapping[str, object], column: str) -> _Cell:
        value = row.get(column)
        if value is None or isinstance(value, bool):
            return value
        text = as_text(value)
        if isinstance(text, StoredNumber):
            return int(text) if text.isdigit() else float(text)
        if column == "category" and text:
            return seals.seal(text, METADATA)
        return seals.label(text) if column == "label" else seals.note(text) if column == "note" else text

    rows = [[cell(row, column) for column in sheet.columns] for row in sheet.rows]
    return FrozenTable(columns=list(sheet.columns), rows=rows)

"""CODE-15%: exams.csv, and the tracings in eighteen HDF5 parts, of which an upload may hold any."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from annotations.errors import Refusal
from annotations.tables.reader import Row, Table
from ecgreview.imports.benchmarks import columns
from ecgreview.imports.benchmarks.benchmark import DataSet
from ecgreview.imports.benchmarks.code_tracings import SUFFIXES, Tracings
from ecgreview.imports.benchmarks.sniffing import beside, tables_with
from ecgreview.imports.benchmarks.tasks import items_for
from ecgreview.imports.drafts import CaseDraft
from ecgreview.imports.entries import Entry, Upload, ignored, rejected

FINDINGS = ("1dAVb", "RBBB", "LBBB", "SB", "ST", "AF")

_TITLE = "CODE-15%"


@dataclass(frozen=True)
class _Part:
    table_name: str
    table: Table
    file: str
    path: str


def find(upload: Upload) -> Iterator[DataSet]:
    for name, table in tables_with(upload, "exam_id", "trace_file", *FINDINGS):
        parts = [file for file in upload.files if file.endswith(SUFFIXES) and "exams_part" in PurePosixPath(file).name]
        yield DataSet(
            _TITLE, ["code15"], partial(_entries, name, table), [name, *parts], f"{name} lists no exam in this part."
        )


def _entries(name: str, table: Table, upload: Upload) -> Iterator[Entry]:
    exams = Counter[str]()
    for row in table:
        if row.fault or not row["trace_file"]:
            yield rejected(f"{name}, row {row.number}", row.fault or str(row.refuse("trace_file", "it is blank.")))
        else:
            exams[row["trace_file"]] += 1
    paths = {file: _locate(upload, name, file) for file in exams}
    if not any(paths.values()):
        raise Refusal(f"{name} is CODE-15%'s table, but none of its tracings are here; add an exams_part file.")
    for file, path in sorted(paths.items()):
        if path:
            yield from _entries_of(_Part(name, table, file, path), upload)
        else:
            upload.warn("Some parts of CODE-15% are not in the upload, so their exams are left out.")
            yield ignored(file, f"This part is not in the upload, so its {exams[file]:,} exams are left out.", [name])


def _locate(upload: Upload, table_name: str, file: str) -> str:
    """Each part is published as a zip of its own, and so may be in a folder of its own."""
    file = PurePosixPath(file.replace("\\", "/")).name
    near = beside(table_name, file)
    elsewhere = (name for name in upload.files if name.rpartition("/")[2] == file)
    return near if upload.path(near).is_file() else next(elsewhere, "")


def _entries_of(part: _Part, upload: Upload) -> Iterator[Entry]:
    """In the order of the tracings, which are compressed in blocks. One part's rows are held at a time."""
    own = [part.table_name, part.path]
    try:
        tracings = Tracings(upload, part.path)
    except Refusal as refusal:
        yield rejected(part.path, str(refusal), own)
        return
    rows: dict[str, Row] = {}
    for row in part.table:
        if not row.fault and row["trace_file"] == part.file:
            try:
                exam = str(columns.record_id(row, "exam_id"))
                if rows.setdefault(exam, row) is not row:
                    raise row.refuse("exam_id", f"{exam} is also in row {rows[exam].number}.")
            except Refusal as refusal:
                yield rejected(f"{part.table_name}, row {row.number}", str(refusal), own)
    unlisted = 0
    for exam in tracings.parts:
        if exam in rows:
            key = f"code15-{exam}"
            yield Entry(
                f"{part.path}, exam {exam}", partial(_load, upload, rows.pop(exam), tracings, exam, key), own, key
            )
        else:
            unlisted += 1
    for exam, row in rows.items():
        yield rejected(f"{part.table_name}, row {row.number}", f"{part.path} has no tracing of exam {exam}.", own)
    if unlisted:
        yield ignored(part.path, f"{part.table_name} does not list {unlisted:,} of its tracings.", own)


def _load(upload: Upload, row: Row, tracings: Tracings, exam: str, key: str) -> CaseDraft:
    findings = [finding for finding in FINDINGS if columns.flag(row, finding)]
    patient = columns.whole_number(row, "patient_id")
    return CaseDraft(
        key,
        [tracings.read(exam)],
        patient_id="" if patient is None else f"code15-{patient}",
        metadata={"dataset": _TITLE, **columns.age_and_sex(row, columns.sex(row, "is_male", if_true="male"))},
        items=items_for(upload, "code15", findings or ["NORM" if columns.flag(row, "normal_ecg") else "ABNORMAL"]),
    )

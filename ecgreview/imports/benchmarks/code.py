"""The CODE data sets.

CODE-15% is exams.csv and eighteen HDF5 parts, of which an upload may hold any. CODE-test is a gold standard,
attributes and tracings with no ids: row i is exam i in every file.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import PurePosixPath

import numpy as np

from annotations.ecg import files
from annotations.ecg.recording import STANDARD_LEADS, Recording
from annotations.errors import Refusal
from annotations.tables.names import fold
from annotations.tables.reader import Row, Table, read_table
from ecgreview.imports.benchmarks.benchmark import (
    DataSet,
    age_and_sex,
    beside,
    record_id,
    required_flag,
    stated_sex,
    tables_with,
)
from ecgreview.imports.benchmarks.tasks import items_for
from ecgreview.imports.cases import CaseDraft
from ecgreview.imports.cells import whole_number
from ecgreview.imports.entries import Entry, Upload, ignored, rejected

SUFFIXES = (".hdf5", ".h5")

_RATE_HZ = 400
_UNIT = "mV"
_OTHER_ORDER = ("I", "II", "III", "aVL", "aVF", "aVR", *STANDARD_LEADS[6:])
_TRACINGS_CHECKED = 15

FINDINGS = ("1dAVb", "RBBB", "LBBB", "SB", "ST", "AF")

_CODE15 = "CODE-15%"

_TEST = "CODE-test"


class Tracings:
    """One HDF5 file. It states neither rate, unit nor lead order, and its descriptions disagree on the last two."""

    def __init__(self, upload: Upload, name: str) -> None:
        self._upload = upload
        self._path = upload.path(name)
        self.name = name
        self.parts = files.parts(self._path)
        given = upload.options.hints
        self._assumed = files.Hints(given.rate_hz or _RATE_HZ, given.unit or _UNIT, given.lead_order or STANDARD_LEADS)
        if not given.unit:
            upload.warn(
                "CODE's values were taken as mV. Its description also calls them 0.1mV: if the tracings look ten "
                "times too tall, give that as the unit."
            )

    def read(self, part: str) -> files.Tracing:
        return files.read(self._path, self._hints, part)

    @cached_property
    def _hints(self) -> files.Hints:
        if self._upload.options.hints.lead_order:
            return self._assumed
        votes = Counter[tuple[str, ...]]()
        for part in islice(self.parts, _TRACINGS_CHECKED):
            with suppress(Refusal):
                recording = files.read(self._path, self._assumed, part).content
                if isinstance(recording, Recording):
                    votes[_likelier_order(recording)] += 1
        if votes[_OTHER_ORDER] <= votes[STANDARD_LEADS]:
            return self._assumed
        self._upload.warn(f"{self.name} was read in the order aVL, aVF, aVR, because only then is aVR = -(I + II)/2.")
        return replace(self._assumed, lead_order=_OTHER_ORDER)


def _likelier_order(recording: Recording) -> tuple[str, ...]:
    """Given a recording read in the standard order, the order that puts aVR where -(I + II)/2 is."""
    leads = recording.leads
    avr = -(leads["I"] + leads["II"]) / 2
    return min(
        (STANDARD_LEADS, _OTHER_ORDER),
        key=lambda order: float(np.nanstd(leads[STANDARD_LEADS[order.index("aVR")]] - avr)),
    )


def find_code15(upload: Upload) -> Iterator[DataSet]:
    for name, table in tables_with(upload, "exam_id", "trace_file", *FINDINGS):
        parts = [file for file in upload.files if file.endswith(SUFFIXES) and "exams_part" in PurePosixPath(file).name]
        yield DataSet(
            _CODE15,
            ["code15"],
            partial(_code15_entries, name, table),
            [name, *parts],
            f"{name} lists no exam in this part.",
        )


def _code15_entries(name: str, table: Table, upload: Upload) -> Iterator[Entry]:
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
            yield from _entries_of_part(name, table, file, path, upload)
        else:
            upload.warn("Some parts of CODE-15% are not in the upload, so their exams are left out.")
            yield ignored(file, f"This part is not in the upload, so its {exams[file]:,} exams are left out.", [name])


def _locate(upload: Upload, table_name: str, file: str) -> str:
    """Each part is published as a zip of its own, and so may be in a folder of its own."""
    file = PurePosixPath(file.replace("\\", "/")).name
    near = beside(table_name, file)
    elsewhere = (name for name in upload.files if name.rpartition("/")[2] == file)
    return near if upload.path(near).is_file() else next(elsewhere, "")


def _entries_of_part(name: str, table: Table, file: str, path: str, upload: Upload) -> Iterator[Entry]:
    """In the order of the tracings, which are compressed in blocks. One part's rows are held at a time."""
    own = [name, path]
    try:
        tracings = Tracings(upload, path)
    except Refusal as refusal:
        yield rejected(path, str(refusal), own)
        return
    rows: dict[str, Row] = {}
    for row in table:
        if not row.fault and row["trace_file"] == file:
            try:
                exam = str(record_id(row, "exam_id"))
                if rows.setdefault(exam, row) is not row:
                    raise row.refuse("exam_id", f"{exam} is also in row {rows[exam].number}.")
            except Refusal as refusal:
                yield rejected(f"{name}, row {row.number}", str(refusal), own)
    unlisted = 0
    for exam in tracings.parts:
        if exam in rows:
            key = f"code15-{exam}"
            load = partial(_code15_case, upload, rows.pop(exam), tracings, exam, key)
            yield Entry(f"{path}, exam {exam}", load, own, key)
        else:
            unlisted += 1
    for exam, row in rows.items():
        yield rejected(f"{name}, row {row.number}", f"{path} has no tracing of exam {exam}.", own)
    if unlisted:
        yield ignored(path, f"{name} does not list {unlisted:,} of its tracings.", own)


def _code15_case(upload: Upload, row: Row, tracings: Tracings, exam: str, key: str) -> CaseDraft:
    findings = [finding for finding in FINDINGS if required_flag(row, finding)]
    patient = whole_number(row, "patient_id")
    return CaseDraft(
        key,
        [tracings.read(exam)],
        patient_id="" if patient is None else f"code15-{patient}",
        metadata={"dataset": _CODE15, **age_and_sex(row, stated_sex(row, "is_male", if_true="male"))},
        items=items_for(upload, "code15", findings or ["NORM" if required_flag(row, "normal_ecg") else "ABNORMAL"]),
    )


def find_code_test(upload: Upload) -> Iterator[DataSet]:
    """Every reader's table has the same columns, so only its name tells the gold standard."""
    tables = dict(tables_with(upload, *FINDINGS))
    for name, table in tables.items():
        if fold(PurePosixPath(name).stem) == "goldstandard":
            folder = PurePosixPath(name).parent
            top = folder.parent if folder.name in ("annotations", "csv_files") else folder
            near = [path for path in map(PurePosixPath, upload.files) if path.is_relative_to(top)]
            attributes = next((str(path) for path in near if fold(path.stem) == "attributes"), "")
            stacks = [str(path) for path in near if path.suffix in SUFFIXES and "exams_part" not in path.name]
            tracings = next((stack for stack in stacks if "tracings" in stack), stacks[0] if len(stacks) == 1 else "")
            results = [
                str(path)
                for path in near
                if (str(path) in tables and path.parent == folder)
                or path.parent.name == "published"
                or path.name.startswith("dnn")
            ]
            yield DataSet(
                _TEST,
                ["code-test"],
                partial(_test_entries, name, table, attributes, tracings),
                [*results, *filter(None, (attributes, tracings))],
                "CODE-test's other readers and its published results are not references.",
            )


def _test_entries(name: str, gold: Table, attributes_name: str, tracings_name: str, upload: Upload) -> Iterator[Entry]:
    rows = list(gold)
    attributes = list(read_table(upload.path(attributes_name), ("age", "sex"))) if attributes_name else None
    tracings = Tracings(upload, tracings_name) if tracings_name else None
    for other, entries in ((attributes_name, attributes), (tracings_name, tracings.parts if tracings else None)):
        if entries is not None and len(entries) != len(rows):
            raise Refusal(
                f"{name} has {len(rows):,} exams and {other} has {len(entries):,}. They are matched by position, "
                "so import them whole, as published."
            )
    if not tracings:
        upload.warn(
            "CODE-test's ecg_tracings.hdf5 is not in the upload, so its cases have no ECG to show. They serve to "
            "score imported reads and responses."
        )
    own = list(filter(None, (name, attributes_name, tracings_name)))
    for index, row in enumerate(rows):
        key = f"code-test-{index}"
        load = partial(_test_case, upload, key, row, attributes[index] if attributes else None, tracings, index)
        yield Entry(f"{name}, row {row.number}", load, own, key)


def _test_case(
    upload: Upload, key: str, row: Row, person: Row | None, tracings: Tracings | None, index: int
) -> CaseDraft:
    if fault := row.fault or (person and person.fault):
        raise Refusal(fault)
    return CaseDraft(
        key,
        [tracings.read(tracings.parts[index])] if tracings else [],
        metadata={"dataset": _TEST, "split": "test", **(age_and_sex(person, person["sex"]) if person else {})},
        items=items_for(upload, "code-test", [finding for finding in FINDINGS if required_flag(row, finding)]),
    )

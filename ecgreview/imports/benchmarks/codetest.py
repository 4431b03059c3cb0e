"""CODE-test: a gold standard, attributes and tracings, with no ids. Row i is exam i in every file."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath

from annotations.errors import Refusal
from annotations.tables.names import fold
from annotations.tables.reader import Row, Table, read_table
from ecgreview.imports.benchmarks import columns
from ecgreview.imports.benchmarks.benchmark import DataSet
from ecgreview.imports.benchmarks.code15 import FINDINGS
from ecgreview.imports.benchmarks.code_tracings import SUFFIXES, Tracings
from ecgreview.imports.benchmarks.sniffing import tables_with
from ecgreview.imports.benchmarks.tasks import items_for
from ecgreview.imports.drafts import CaseDraft
from ecgreview.imports.entries import Entry, Upload

_TITLE = "CODE-test"


def find(upload: Upload) -> Iterator[DataSet]:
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
                _TITLE,
                ["code-test"],
                partial(_entries, name, table, attributes, tracings),
                [*results, *filter(None, (attributes, tracings))],
                "CODE-test's other readers and its published results are not references.",
            )


def _entries(name: str, gold: Table, attributes_name: str, tracings_name: str, upload: Upload) -> Iterator[Entry]:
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
        load = partial(_load, upload, key, row, attributes[index] if attributes else None, tracings, index)
        yield Entry(f"{name}, row {row.number}", load, own, key)


def _load(upload: Upload, key: str, row: Row, person: Row | None, tracings: Tracings | None, index: int) -> CaseDraft:
    if fault := row.fault or (person and person.fault):
        raise Refusal(fault)
    return CaseDraft(
        key,
        [tracings.read(tracings.parts[index])] if tracings else [],
        metadata={"dataset": _TITLE, "split": "test", **(columns.age_and_sex(person, person["sex"]) if person else {})},
        items=items_for(upload, "code-test", [finding for finding in FINDINGS if columns.flag(row, finding)]),
    )

"""PTB-XL: a table of statements and reports, and each record at 500 Hz and at 100 Hz."""

import re
from collections.abc import Iterator
from functools import partial

from annotations.ecg import files
from annotations.errors import Refusal
from annotations.tables.reader import Row, Table
from ecgreview.imports.benchmarks.benchmark import DataSet, age_and_sex, beside, record_id, stated_sex, tables_with
from ecgreview.imports.benchmarks.tasks import items_for, options_of
from ecgreview.imports.cases import CaseDraft
from ecgreview.imports.cells import whole_number
from ecgreview.imports.entries import Entry, Upload, rejected

TITLE = "PTB-XL"

_LABEL_SETS = ("ptbxl-super", "ptbxl-sub", "ptbxl-form", "ptbxl-rhythm", "ptbxl-report")
# The diagnostic statements by superclass and subclass, as in scp_statements.csv.
_HIERARCHY = {
    "NORM": {"NORM": "NORM"},
    "MI": {
        "IMI": "IMI ILMI IPLMI IPMI INJIN INJIL",
        "AMI": "AMI ASMI ALMI INJAS INJAL INJLA",
        "LMI": "LMI",
        "PMI": "PMI",
    },
    "STTC": {
        "STTC": "NDT DIG LNGQT ANEUR EL",
        "NST_": "NST_",
        "ISC_": "ISC_",
        "ISCA": "ISCAL ISCAS ISCLA ISCAN",
        "ISCI": "ISCIN ISCIL",
    },
    "CD": {
        "LAFB/LPFB": "LAFB LPFB",
        "_AVB": "1AVB 2AVB 3AVB",
        **{code: code for code in ("IRBBB", "CRBBB", "ILBBB", "CLBBB", "IVCD", "WPW")},
    },
    "HYP": {code: code for code in ("LVH", "RVH", "SEHYP", "LAO/LAE", "RAO/RAE")},
}
_CLASSES = {
    code: (superclass, subclass)
    for superclass, subclasses in _HIERARCHY.items()
    for subclass, codes in subclasses.items()
    for code in codes.split()
}
_SPLITS = dict.fromkeys(range(1, 9), "train") | {9: "validation", 10: "test"}

_QUOTE = "['\"‘’“”]"
_STATEMENT = rf"\s*{_QUOTE}([\w/()]+){_QUOTE}\s*:\s*\d+(?:\.\d*)?\s*"
_STATEMENTS = re.compile(rf"\{{(?:{_STATEMENT}(?:,{_STATEMENT})*,?)?\s*\}}")
_OWN_FILE = re.compile(r"(?:.*/)?(?:\d+_[hl]r\.(?:hea|dat)|scp_statements\.\w+|example_physionet\.py|ptbxl_v\w+\.txt)")


def find(upload: Upload) -> Iterator[DataSet]:
    for name, table in tables_with(upload, "ecg_id", "scp_codes"):
        if table.has("filename_hr") or table.has("filename_lr"):
            yield DataSet(
                TITLE,
                _LABEL_SETS,
                partial(_entries, name, table),
                [name, *filter(_OWN_FILE.fullmatch, upload.files)],
                f"PTB-XL's descriptions, and any records that {name} does not list.",
                serves=["ecgqa"],
            )


def _entries(name: str, table: Table, upload: Upload) -> Iterator[Entry]:
    for warning in table.warnings:
        upload.warn(warning)
    listed = set(upload.files)
    unaccounted = [name]
    for row in table:
        records = [beside(name, path) for column in ("filename_hr", "filename_lr") if (path := _record(row, column))]
        own = [file for record in records for file in (f"{record}.hea", f"{record}.dat") if file in listed]
        origin = f"{name}, row {row.number}"
        try:
            if row.fault:
                raise Refusal(row.fault)
            key = str(record_id(row, "ecg_id"))
        except Refusal as refusal:
            yield rejected(origin, str(refusal), unaccounted + own)
        else:
            yield Entry(f"{origin} (ECG {key})", partial(_load, upload, row, key, records), unaccounted + own, key)
        unaccounted = []


def _record(row: Row, column: str) -> str:
    return row[column].replace("\\", "/").removesuffix(".hea").removesuffix(".dat")


def _load(upload: Upload, row: Row, key: str, records: list[str]) -> CaseDraft:
    codes = statements(row)
    labels = {
        "ptbxl-super": [_CLASSES[code][0] for code in codes if code in _CLASSES],
        "ptbxl-sub": [_CLASSES[code][1] for code in codes if code in _CLASSES],
        **{name: [o.value for o in options_of(name) if o.value in codes] for name in ("ptbxl-form", "ptbxl-rhythm")},
    }
    known = {*_CLASSES, *labels["ptbxl-form"], *labels["ptbxl-rhythm"]}
    patient = whole_number(row, "patient_id")
    return CaseDraft(
        key,
        [_tracing(upload, records)],
        patient_id="" if patient is None else f"ptbxl-{patient}",
        metadata=_metadata(row),
        items=[
            item
            for name, value in {**labels, "ptbxl-report": row["report"]}.items()
            for item in items_for(upload, name, value or None)
        ],
        warnings=[
            f"{code} is not a statement of PTB-XL, and is in no reference." for code in codes if code not in known
        ],
    )


def statements(row: Row) -> list[str]:
    """Every listed statement counts: a likelihood of 0 means that none was given."""
    if not _STATEMENTS.fullmatch(row["scp_codes"]):
        raise row.refuse("scp_codes", "it is not a list of statements such as {'NORM': 100.0, 'SR': 0.0}.")
    return [code.upper() for code in re.findall(_STATEMENT, row["scp_codes"])]


def _tracing(upload: Upload, records: list[str]) -> files.Tracing:
    """A damaged 500 Hz record is refused, not replaced, so that copying it again puts the study right."""
    for record in records:
        header, signal = upload.path(f"{record}.hea"), upload.path(f"{record}.dat")
        if not header.is_file() and not signal.is_file():
            continue
        try:
            tracing = files.read(header, root=upload.root)
        except Refusal as refusal:
            raise Refusal(f"{record}.hea: {refusal}") from None
        if record.endswith("_lr"):
            upload.warn("Some records are missing at 500 Hz and were taken at 100 Hz, which blunts QRS complexes.")
        return tracing
    if not records:
        raise Refusal("The row names no record; fill in filename_hr.")
    raise Refusal(f"The record {records[0]} is missing; add its .hea and .dat files, or remove its row.")


def _metadata(row: Row) -> dict[str, object]:
    fold, site = whole_number(row, "strat_fold"), whole_number(row, "site")
    facts = {
        "dataset": TITLE,
        **age_and_sex(row, stated_sex(row, "sex", if_true="female")),
        "site": None if site is None else str(site),
        "device": " ".join(row["device"].split()) or None,
        "fold": fold,
        "split": _SPLITS.get(fold or 0),
    }
    return {name: value for name, value in facts.items() if value is not None}

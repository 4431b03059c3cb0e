"""The demo on real ECGs. The simulated readers go by PTB-XL's own labels, and by measurement where it has none."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from annotations.cases.models import Case
from annotations.ecg.measure import axis_class
from annotations.errors import Refusal
from annotations.studies.models import Study
from annotations.tables.reader import read_table
from ecgreview.demo.findings import EcgFindings
from ecgreview.imports.benchmarks import ptbxl, recognise
from ecgreview.imports.entries import Upload
from evaluations.runs.baselines import measure_stored

MOST_CASES = 200

_TABLE = "ptbxl_database.csv"
_STATEMENTS = {
    "NORM": "NORM",
    "SB": "SBRAD",
    "STACH": "STACH",
    "SARRH": "SARRH",
    "AF": "AFIB",
    "AFL": "AFLT",
    "SVT": "SVTAC PSVT",
    "PACED": "PACE",
    "LBBB": "CLBBB",
    "RBBB": "CRBBB",
    "LAE": "LAO/LAE",
    "RAE": "RAO/RAE",
    "OLDMI": "IMI ILMI IPLMI IPMI AMI ASMI ALMI LMI PMI",
    "ISCH": "ISC_ ISCAL ISCAS ISCLA ISCAN ISCIN ISCIL",
    "NSTT": "NDT NST_",
    "LQT": "LNGQT",
    "LOWV": "LVOLT",
} | {
    code: code for code in ("PAC", "PVC", "1AVB", "2AVB", "3AVB", "IRBBB", "LAFB", "LPFB", "IVCD", "WPW", "LVH", "RVH")
}
_ST_T = {"STE_": "st_elevation", "STD_": "st_depression", "INVT": "t_wave_inversion"}


def add_cases(study: Study, folder: Path) -> dict[Case, EcgFindings]:
    """The first records of the folder that can be read."""
    stored = set(islice(_store(Upload(study, folder, [_TABLE])), MOST_CASES))
    if not stored:
        raise Refusal(f"None of the records that {folder / _TABLE} lists could be read.")
    codes = {row["ecg_id"]: row for row in read_table(folder / _TABLE, ["ecg_id"]) if row["ecg_id"] in stored}
    return {case: _findings(case, set(ptbxl.statements(codes[case.key]))) for case in study.cases.order_by("pk")}


def _store(upload: Upload) -> Iterator[str]:
    benchmark = recognise(upload)
    for entry in benchmark.entries(upload) if benchmark else ():
        try:
            change = entry.load()
        except Refusal:
            continue
        change.store(upload)
        yield entry.case_key


def _findings(case: Case, codes: set[str]) -> EcgFindings:
    measured = measure_stored(case.attachments()[0].sha256)
    diagnoses = tuple(label for label, statements in _STATEMENTS.items() if codes & set(statements.split()))
    return EcgFindings(
        heart_rate=measured.rate_bpm or 0,
        rhythm="irregular" if codes & {"AFIB", "SARRH", "SVARR", "BIGU", "TRIGU"} else "regular",
        axis=axis_class(measured.axis_degrees or 0),
        qrs="wide" if codes & {"CLBBB", "CRBBB", "IVCD", "PACE", "WPW"} else "narrow",
        st_t=next((_ST_T[code] for code in _ST_T if code in codes), "normal"),
        qtc="prolonged" if "LQT" in diagnoses else "normal",
        diagnoses=diagnoses,
    )

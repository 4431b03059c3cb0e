"""What the columns of a table of cases mean, and how their cells are read."""

import json
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

from annotations.ecg.patients import OLDEST_AGE, Patient
from annotations.tables.cells import as_text
from annotations.tables.names import clean, fold
from annotations.tables.reader import Row

MEANINGS = {
    "case_id": "Case id",
    "patient_id": "Patient, kept as a pseudonym",
    "file": "ECG or picture files",
    "context": "Clinical context",
    "task": "Task",
    "item_id": "Item id",
    "question": "Question",
    "verbatim": "Whether the question is sent word for word",
    "item_context": "The item's own context",
    "options": "The item's options",
    "turns": "Follow-up questions",
    "exclusion": "Why the case is excluded",
    "simulated": "Whether the study is simulated",
    "attachments": "Left out: hashes of files, from an export",
}

_PERSON = "(?:patient|pat|pt|subject|participant)?'?s?"
_IDENTIFIER = re.compile(
    rf"{_PERSON}(?:(?:first|last|full|family|given|middle|maiden|sur|fore|vor|nach)?names?|initials|"
    r"dob|dateofbirth|birthda(?:te|y)|geburtsdatum|(?:home|street|e-?mail)?address|street|e-?mail|"
    r"(?:post(?:al)?|zip)code|zip|(?:tele|mobile|cell)?phone(?:number|no)?|mobile|ssn|mrn|"
    r"(?:mrn|medicalrecord|hospital|nhs|socialsecurity|insurance|accession|passport|chart)(?:number|no|nr|#))|"
    r"patient(?:en)?(?:name|number|no|nr|nummer)?|nationalid|accession|"
    r"(?:患者|病人)?(?:姓名|出生日期|身份证号?|住院号|门诊号|病历号|电话|地址)"
)
# Plain, with thousands marked, or with an exponent. Not 007, ward 2E1, or an id too long for a float.
_NUMBER = re.compile(
    r"[-−]?(?:(?:0|[1-9]\d{0,14})(?:[.,]\d+)?|[1-9]\d{0,2}(?:([,.' ])\d{3})(?:\1\d{3}){0,3}(?:(?!\1)[.,]\d+)?|"
    r"\d(?:[.,]\d+)?[eE][-+]\d\d?)"
)
_TRUTHS = {
    **dict.fromkeys(("true", "1", "1.0", "1,0", "yes", "y", "wahr", "ja", "vrai", "是"), True),
    **dict.fromkeys(("false", "0", "0.0", "0,0", "no", "n", "falsch", "nein", "faux", "否", ""), False),
}


def is_identifier(column: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(fold(re.sub(r"\(.*\)|\.", "", column))))


def metadata_name(column: str, usual: Collection[str]) -> str:
    """`Heart Rate` and `HeartRate` as `heart_rate`, unless the study spells it in a `usual` way."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=\w)-(?=\w)", " ", column).replace("_", " ").lower().split()
    return next((name for name in usual if fold(name) == fold(column)), "_".join(words))


def metadata_value(row: Row, column: str) -> object:
    """Numbers as numbers, so that 1,5 and 1.5 agree. Age and sex are as they would be from an ECG's own file."""
    text = row[column]
    if _NUMBER.fullmatch(unicodedata.normalize("NFKC", text)) and (number := row.decimal(column)) is not None:
        number = min(number, OLDEST_AGE) if fold(column) == "age" else number
        return int(number) if number % 1 == 0 else number
    if fold(column) in ("sex", "gender"):
        return Patient(sex=text).metadata.get("sex", text)
    return text


def truth(row: Row, column: str) -> bool:
    if row[column].lower() not in _TRUTHS:
        raise row.refuse(column, f"“{row[column][:40]}” is neither true nor false.")
    return _TRUTHS[row[column].lower()]


def texts(row: Row, column: str, separators: str = "") -> list[str]:
    """A JSON list, or else the cell cut at line ends or, if it has none, at the first of `separators` that it has."""
    cell = row[column]
    listed: list[object] | None = None
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            listed = json.loads(cell, strict=False)
        if listed is None and re.match(r"""\[\s*["'“]""", cell):
            raise row.refuse(column, 'it is not a valid JSON list, such as ["one", "two"]. Or write one a line.')
    if listed is None:
        listed = [*cell.split(next((mark for mark in f"\n{separators}" if mark in cell), "\n"))]
    if any(isinstance(value, list | dict) for value in listed):
        raise row.refuse(column, "it must be a list of plain texts.")
    return [text for value in listed if (text := clean(as_text(value)).strip())]

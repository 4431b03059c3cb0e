"""The sentences here are synthetic and model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.cases.screening import find_identifiers, redact


def redacted(text):
    return redact(text, find_identifiers(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mr. John Smith has chest pain.", "Mr. [name] has chest pain."),
        ("Seen by Dr J. O'Brien-Hall today", "Seen by Dr [name] today"),
        ("Mrs van der Berg was admitted", "Mrs [name] was admitted"),
        ("Patient name: SMITH, JOHN Age: 61", "Patient name: [name] Age: 61"),
        ("Name: jane doe\nSex: F", "Name: [name]\nSex: F"),
        ("Patient Maria Lopez presents with syncope", "Patient [name] presents with syncope"),
        ("Jane Doe, DOB 3/2/56", "[name], DOB [date]"),
        ("admitted 2 March 2021, echo March 4th, 2021, PCI 05-MAR-21", "admitted [date], echo [date], PCI [date]"),
        ("recorded 2021-03-02T10:15", "recorded [date]T10:15"),
        ("MRN: 0048213, NHS no. 943 476 5919", "MRN: [number], NHS no. [number]"),
        ("SSN 078-05-1120", "SSN [number]"),
        ("Call (555) 010-4477 or +44 20 7946 0958.", "Call [phone] or [phone]."),
        ("Write to j.doe+ecg@example.org.", "Write to [email]."),
        ("Lives at 221b Baker Street, NW1 6XE", "Lives at [address], [address]"),
        ("A 93-year-old, and one aged 101", "A [90 or over]-year-old, and one aged [90 or over]"),
        ("Frau Dr. med. Müller, geb. 02.03.1956", "Frau Dr. med. [name], geb. [date]"),
        ("Herr Weiß, Fallnummer 2210045, am 3. März 2021", "Herr [name], Fallnummer [number], am [date]"),
        ("Hauptstraße 5, 10115 Berlin, Tel. 030 1234567", "[address], Tel. [phone]"),
        ("92-jährige Patientin", "[90 or over]-jährige Patientin"),
        ("患者张伟，男，92岁，住院号：1234567", "患者[name]，男，[90 or over]岁，住院号：[number]"),
        ("姓名：李小明性别：男，电话13800138000", "姓名：[name]性别：男，电话[phone]"),
        ("王女士于2020年3月2日入院，身份证11010519491231002X", "[name]女士于[date]入院，身份证[number]"),
        ("住址：北京市海淀区中关村路12号。", "住址：[address]。"),
        ("Smith_John_1956-03-02", "[name]_[date]"),
        ("smith_john_19560302", "[name]_[date]"),
        ("scans/ecg_Smith_John", "scans/ecg_[name]"),
        ("John Smith 02.03.1956", "[name] [date]"),
        ("SMITH^JOHN", "[name]"),
        ("张伟_001", "[name]_001"),
        ("MRN0048213_rest", "MRN[number]_rest"),
    ],
)
def test_identifiers_are_replaced_and_their_labels_stay(text, expected):
    assert redacted(text) == expected
    assert find_identifiers(expected) == []


@pytest.mark.parametrize(
    "text",
    [
        "BP 120/80, HR 92, QTc 450 ms, SpO2 95%, 2:1 block, 2/6 murmur, pain 8/10.",
        "Wolff-Parkinson-White, Mobitz II, Sgarbossa criteria, Brugada type 1, de Winter T waves.",
        "89-year-old woman, MI in 2015, CABG in March 2019, AF for 3 years.",
        "P-R-T axes 45/30/60. QT/QTc 400/450. PR 120-200 ms, 100-150-200 J.",
        "Severe MR. Troponin 0.04 ng/mL. Mild MS. LVEF 35%. Ramipril 2.5/5/10 mg.",
        "Patient presents with dyspnoea. Patient: Male, 61. Drug name: amiodarone. Patient History: none.",
        "V1 2MM ST elevation, 12 Lead ECG. Name: unknown",
        "Sinusrhythmus, Linkstyp, sonst normales EKG. 67-jährige Frau mit Brustschmerz, RR 130/85.",
        "患者男，65岁，胸痛3小时，高血压10年，心率92次/分，窦性心律。患者胸闷，患者高热，黄疸。",
        *("JS00001", "00009_hr", "ecg00016", "1234", "A0001", "HR00021", "records500/00000/00009_hr", "40689238"),
        *("Sinus_Rhythm_12", "Atrial_Fibrillation", "ptbxl_00009_hr_6x2", "patient001", "case-1956030212"),
        "426783006;164889003;10370003",
    ],
)
def test_ordinary_clinical_text_and_ids_are_left_alone(text):
    assert find_identifiers(text) == []


@pytest.mark.parametrize("piece", ["1", "a", "Aa ", "a.", "a_", "Mr ", "1 ", "name: ", "张", " "])
def test_a_long_repetition_is_screened_to_its_end(piece):
    text = piece * (20_000 // len(piece)) + "\n(a@example.org)"
    assert redacted(text).endswith("([email])")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["Mr ", "Smith", "_", " ", "1956", "-03-02", "MRN ", "@x.org", "92", "岁", "Name: "])))
def test_findings_are_in_order_and_do_not_overlap(pieces):
    edges = [edge for found in find_identifiers("".join(pieces)) for edge in (found.start, found.end)]
    assert edges == sorted(edges)

from collections import Counter
from itertools import chain

import h5py
import numpy as np
import pytest

from annotations.ecg.channels import Hints
from annotations.ecg.recording import STANDARD_LEADS
from annotations.errors import Refusal
from tests import factories
from tests.imports.benchmarks.miniatures import reasons, references, signal, warnings, write_table
from tests.imports.importing import run_import
from tests.needs import shared_data

EXAMS = "exam_id,age,is_male,nn_predicted_age,1dAVb,RBBB,LBBB,SB,ST,AF,patient_id,death,timey,normal_ecg,trace_file"
OTHER_ORDER = ("I", "II", "III", "aVL", "aVF", "aVR", *STANDARD_LEADS[6:])


def lead(row, name):
    return factories.recording(61 + row).leads[name][:2800]


def write_tracings(path, count, order=STANDARD_LEADS, ids=None):
    """Seven seconds between zeros. With ids, a last empty row of id 0 follows, as in CODE-15%."""
    stack = np.zeros((count + bool(ids), 4096, 12), "f4")
    for row in range(count):
        stack[row, 648:3448] = np.stack([lead(row, name) for name in order], axis=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["tracings"] = stack
        if ids:
            file["exam_id"] = [*ids, 0]


def exam(number, findings="", normal=False, part=0, patient=7):
    flags = [name in findings.split() for name in EXAMS.split(",")[4:10]]
    return [number, 40, number % 2 == 1, 43.2, *flags, patient, False, 2.1, normal, f"exams_part{part}.hdf5"]


def code_test(folder, order=STANDARD_LEADS, tracings=2):
    header = "1dAVb,RBBB,LBBB,SB,AF,ST"
    write_table(folder / "annotations" / "gold_standard.csv", header, [[0] * 6, [0, 0, 1, 0, 1, 0]])
    write_table(folder / "annotations" / "cardiologist1.csv", header, [[1] * 6] * 2)
    write_table(folder / "attributes.csv", "age,sex", [[34, "M"], [70, "F"]])
    write_tracings(folder / "ecg_tracings.hdf5", tracings, order)
    return folder


def test_code15_exams_are_matched_to_tracings_by_id_in_the_parts_at_hand(study, tmp_path):
    rows = [exam(11, "AF RBBB"), exam(12, normal=True), exam(13, patient=8), exam(14, part=1), exam(15)]
    write_table(tmp_path / "exams.csv", EXAMS, rows)
    write_tracings(tmp_path / "exams_part0" / "exams_part0.hdf5", 3, ids=[13, 11, 12])

    batch = run_import(study, "cases", tmp_path)

    assert references(study, "code15") == {
        "code15-11": ["RBBB", "AF"],
        "code15-12": ["NORM"],
        "code15-13": ["ABNORMAL"],
    }
    recording = signal(study, "code15-11")
    assert (recording.rate_hz, recording.seconds) == (400, 7)
    assert recording.leads["V1"] == pytest.approx(lead(1, "V1"), abs=0.001)
    assert study.cases.get(key="code15-11").metadata == {"dataset": "CODE-15%", "age": 40, "sex": "male"}
    assert len(set(study.cases.values_list("patient", flat=True))) == 2
    assert reasons(batch) == ["exams_part0/exams_part0.hdf5 has no tracing of exam 15."]
    assert any("its 1 exams are left out" in reason for reason in reasons(batch, "ignored"))


def test_code15_without_any_part_is_refused(study, tmp_path):
    with pytest.raises(Refusal, match="add an exams_part file"):
        run_import(study, "cases", write_table(tmp_path / "exams.csv", EXAMS, [exam(11)]))


def test_a_blank_finding_rejects_its_row_and_is_not_taken_for_false(study, tmp_path):
    blank = exam(12)
    blank[5] = ""
    write_table(tmp_path / "exams.csv", EXAMS, [exam(11), blank])
    write_tracings(tmp_path / "exams_part0.hdf5", 2, ids=[11, 12])

    assert reasons(run_import(study, "cases", tmp_path))[0].startswith("Row 3, column RBBB")


def test_the_real_code_test_imports_without_its_tracings(study):
    batch = run_import(study, "cases", shared_data("code_test"), tasks=["code-test"])

    found = references(study, "code-test")
    assert (study.cases.count(), len(found), reasons(batch)) == (827, 827, [])
    assert Counter(chain(*found.values())) == {"1dAVb": 28, "RBBB": 34, "LBBB": 30, "SB": 16, "AF": 13, "ST": 37}
    assert study.cases.get(key="code-test-1").metadata == {
        "dataset": "CODE-test",
        "split": "test",
        "age": 70,
        "sex": "female",
    }
    assert "no ECG to show" in warnings(batch)


@pytest.mark.parametrize("order", [STANDARD_LEADS, OTHER_ORDER])
def test_either_documented_lead_order_is_told_from_the_signal(study, tmp_path, order):
    batch = run_import(study, "cases", code_test(tmp_path, order), tasks=["code-test"])

    for name, values in signal(study, "code-test-1").leads.items():
        assert values == pytest.approx(lead(1, name), abs=0.001)
    assert references(study, "code-test") == {"code-test-0": [], "code-test-1": ["LBBB", "AF"]}
    assert ("aVL, aVF, aVR" in warnings(batch)) == (order is OTHER_ORDER)
    assert "taken as mV" in warnings(batch)


def test_the_lead_sets_the_unit(study, tmp_path):
    batch = run_import(study, "cases", code_test(tmp_path), tasks=["code-test"], hints=Hints(unit="0.1mV"))

    assert signal(study, "code-test-0").leads["II"] == pytest.approx(lead(0, "II") / 10, abs=0.001)
    assert "taken as mV" not in warnings(batch)


def test_files_of_different_lengths_cannot_be_matched_by_position(study, tmp_path):
    with pytest.raises(Refusal, match="matched by position"):
        run_import(study, "cases", code_test(tmp_path, tracings=3), tasks=["code-test"])


def test_tracings_can_follow_their_labels_later(study, tmp_path):
    (code_test(tmp_path / "labels") / "ecg_tracings.hdf5").unlink()
    run_import(study, "cases", tmp_path / "labels", tasks=["code-test"])

    run_import(study, "cases", code_test(tmp_path / "whole"))

    assert [len(case.attachments()) for case in study.cases.all()] == [1, 1]

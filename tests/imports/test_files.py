import os
import sys

import numpy as np
import pytest

from annotations.cases import storage
from annotations.ecg.channels import Hints
from annotations.ecg.recording import Recording
from annotations.errors import Refusal
from tests import factories
from tests.ecg import writers
from tests.ecg.writers import saved
from tests.imports.importing import ecg, keys, picture, reasons, run_import, statuses, stored_files
from tests.needs import shared_data


def test_a_file_becomes_a_case_with_its_signal_and_an_item_of_each_task(study, tmp_path):
    run_import(study, "cases", ecg(tmp_path / "007"))

    case = study.cases.get()
    recording = Recording.from_bytes(storage.get(case.attachments()[0].sha256))
    assert case.key == "007"
    assert sorted(item.task.slug for item in case.items.all()) == ["read", "report"]
    np.testing.assert_allclose(recording.leads["V1"], writers.microvolts()["V1"] / 1000)


def test_only_the_chosen_tasks_get_items_and_another_import_adds_the_rest(study, tmp_path):
    run_import(study, "cases", ecg(tmp_path / "a"), tasks=["report"])
    assert [item.task.slug for item in study.cases.get().items.all()] == ["report"]

    assert statuses(run_import(study, "cases", tmp_path)) == {"a.hea": "created"}
    assert study.cases.get().items.count() == 2


def test_every_file_of_a_folder_is_accounted_for(study, tmp_path):
    ecg(tmp_path / "good")
    ecg(tmp_path / "short").with_suffix(".dat").write_bytes(b"\0" * 100)
    ecg(tmp_path / "headless").unlink()
    for name in ("good.atr", "README.txt", "scan.png", ".DS_Store", "._good.hea"):
        saved(tmp_path / name, "Some words.")
    saved(tmp_path / "vendor.xml", "<UnknownEcg/>")

    batch = run_import(study, "cases", tmp_path)

    assert statuses(batch) == {
        "good.hea": "created",
        "good.atr": "ignored",
        "README.txt": "ignored",
        **dict.fromkeys(("short.hea", "headless.dat", "scan.png", "vendor.xml"), "rejected"),
    }
    assert "short.dat is shorter than its header says" in batch.outcomes.get(origin="short.hea").reason
    assert batch.outcomes.get(origin="good.hea").other_files == "good.dat"
    assert keys(study) == ["good"]


def test_importing_again_duplicates_nothing_and_leaves_the_files_alone(study, tmp_path):
    ecg(tmp_path / "a")
    picture(tmp_path / "b.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    run_import(study, "cases", tmp_path)
    again = run_import(study, "cases", tmp_path)

    assert set(statuses(again).values()) == {"present"}
    assert (study.cases.count(), len(stored_files())) == (2, 2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_files_that_share_a_name_become_different_cases(study, tmp_path):
    ecg(tmp_path / "ward" / "north" / "1", 1000)
    ecg(tmp_path / "ward" / "south" / "1", 1001)
    ecg(tmp_path / "2", 1002)
    picture(tmp_path / "2.png")
    writers.dicom_picture(tmp_path / "1.2.840.17", np.zeros((4, 4), np.uint8))

    run_import(study, "cases", tmp_path)

    assert keys(study) == ["1.2.840.17", "2.hea", "2.png", "north/1", "south/1"]


def test_a_file_is_recognised_whether_it_comes_alone_or_with_its_namesakes(study, tmp_path):
    run_import(study, "cases", ecg(tmp_path / "a"))
    picture(tmp_path / "a.png")

    assert statuses(run_import(study, "cases", tmp_path)) == {"a.hea": "present", "a.png": "created"}
    assert statuses(run_import(study, "cases", tmp_path / "a.png")) == {"a.png": "present"}
    assert keys(study) == ["a", "a.png"]


def test_a_later_file_of_another_type_keeps_its_extension(study, tmp_path):
    run_import(study, "cases", ecg(tmp_path / "a"))
    batch = run_import(study, "cases", picture(tmp_path / "a.png"))

    assert keys(study) == ["a", "a.png"]
    assert "the extension is part of this one's id" in batch.outcomes.get().warnings


def test_the_same_file_name_with_other_content_is_rejected_and_not_stored(study, tmp_path):
    run_import(study, "cases", ecg(tmp_path / "a", 1000))

    assert reasons(run_import(study, "cases", ecg(tmp_path / "a", 1001))) == [
        "The study already has a case “a” with a different ECG or picture; give this one another id."
    ]
    assert len(stored_files()) == 1


def test_the_same_signal_under_two_names_is_warned_about_within_a_study(study, tmp_path):
    run_import(factories.study("elsewhere"), "cases", ecg(tmp_path / "a"))
    ecg(tmp_path / "b")

    warnings = [outcome.warnings for outcome in run_import(study, "cases", tmp_path).outcomes.all()]

    assert warnings == ["", "The same signal is already in the study, as case “a”."]


@pytest.mark.parametrize(("per_page", "expected"), [(False, {"scan": 3}), (True, {f"scan-p{n}": 1 for n in "123"})])
def test_a_pdf_gives_a_case_per_file_or_per_page(study, tmp_path, per_page, expected):
    run_import(study, "cases", picture(tmp_path / "scan.pdf", 50, 100, 150), case_per_page=per_page)

    assert {case.key: len(case.attachments()) for case in study.cases.all()} == expected


def test_a_stack_gives_a_case_for_each_tracing_once_its_hints_are_given(study, tmp_path):
    np.save(tmp_path / "exams.npy", np.stack([writers.matrix() * scale for scale in (1, 2)]))

    assert "does not state its sampling rate" in reasons(run_import(study, "cases", tmp_path))[0]
    run_import(study, "cases", tmp_path, hints=Hints(500, "uV", writers.TWELVE))
    assert keys(study) == ["exams-0", "exams-1"]


def test_a_devices_patient_id_is_kept_only_as_a_pseudonym(study, tmp_path):
    for name, n, patient in (("a", 1000, "88123"), ("b", 1001, "88123.0"), ("c", 1002, "88124"), ("d", 1003, "0000")):
        ecg(tmp_path / name, n, patient)
    run_import(study, "cases", tmp_path)
    other = factories.study("other")
    run_import(other, "cases", tmp_path)

    a, b, c, d = study.cases.order_by("key").values_list("patient", flat=True)
    assert a == b != c
    assert "88123" not in a
    assert d == ""
    assert other.cases.get(key="a").patient != a


def test_an_id_that_looks_like_a_name_is_warned_about(study, tmp_path):
    batch = run_import(study, "cases", picture(tmp_path / "Smith_John_1961-03-04.png"))

    assert "The case's id may identify the patient" in batch.outcomes.get().warnings


def test_finding_nothing_is_an_error(study, tmp_path):
    saved(tmp_path / "README", "Nothing here.")
    saved(tmp_path / "LICENSE", "Nor here.")

    with pytest.raises(Refusal, match="nothing to import"):
        run_import(study, "cases", tmp_path)
    with pytest.raises(Refusal, match="no file or folder called"):
        run_import(study, "cases", tmp_path / "absent")


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and file names that are no UTF-8")
def test_odd_things_in_a_folder_are_reported_and_not_followed(study, tmp_path):
    folder = tmp_path / "in"
    picture(folder / os.fsdecode(b"caf\xe9.png"))
    (folder / "outside.png").symlink_to(picture(tmp_path / "private.png", 1))
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.csv")

    assert statuses(run_import(study, "cases", folder)) == {
        "café.png": "created",
        "outside.png": "rejected",
        "loop": "ignored",
    }


@pytest.mark.parametrize(("folder", "count"), [("ludb", 15), ("formats", 15), ("images", 12)])
def test_the_real_samples_import_with_nothing_rejected(study, folder, count):
    batch = run_import(study, "cases", shared_data(folder), hints=Hints(rate_hz=500))

    assert reasons(batch) == []
    assert study.cases.count() == count

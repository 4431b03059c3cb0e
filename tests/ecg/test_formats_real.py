"""Real exports, against values that other readers gave."""

import json

import numpy as np
import pytest

from annotations.ecg.files import Format, Hints, companions, identify, read
from annotations.ecg.pictures import Picture
from annotations.ecg.recording import STANDARD_LEADS
from tests.needs import shared_data


def test_every_sample_has_the_expected_rate_length_and_extremes():
    for name, entry in json.loads(shared_data("expected.json").read_text()).items():
        recording = read(shared_data(name), Hints(rate_hz=500 if name.endswith(".csv") else None)).content
        assert recording.rate_hz == entry["sampling_rate_hz"], name
        assert recording.n_samples == (5000 if "first_10_s" in entry else entry["n_samples"]), name
        assert tuple(recording.leads) == STANDARD_LEADS, name
        for lead in ("I", "V1"):
            extremes = {"min": recording.leads[lead].min(), "max": recording.leads[lead].max()}
            assert extremes == pytest.approx(entry.get("first_10_s", entry)[f"lead_{lead}_mV"], abs=0.001), name


def test_one_recording_is_the_same_in_three_formats():
    names = ("aecg/hl7_example.xml", "dicom/hl7_example.dcm", "scp/hl7_example.scp")
    tracings = [read(shared_data("formats", name)) for name in names]
    assert len({tracing.content.to_bytes() for tracing in tracings}) == 1
    for tracing in tracings:
        assert (tracing.patient_id, tracing.metadata) == ("SBJ-123", {"age": 49, "sex": "male"})


def test_sound_device_exports_raise_no_warning():
    for folder in ("aecg", "dicom", "edf", "muse", "philips", "scp"):
        for path in shared_data("formats", folder).iterdir():
            assert read(path).warnings == (), path.name


def test_every_challenge_record_reads_and_only_the_flat_ones_warn():
    headers = list(shared_data("challenge").glob("*/*.hea"))
    tracings = {path.stem: read(path) for path in headers}
    assert len(tracings) == 79
    assert {name: tracing.warnings for name, tracing in tracings.items() if tracing.warnings} == dict.fromkeys(
        ("JS20004", "JS20008"), ("Flat leads V2, V4, V6.",)
    )
    assert all(tracing.notes["Dx"] for tracing in tracings.values())
    assert all(companions(path) == [path.with_suffix(".mat")] for path in headers)


def test_every_ludb_record_equals_what_the_wfdb_package_reads():
    import wfdb

    for path in shared_data("ludb", "data").glob("*.hea"):
        leads = np.column_stack(list(read(path).content.leads.values()))
        np.testing.assert_allclose(leads, wfdb.rdrecord(str(path.with_suffix(""))).p_signal)


def test_every_picture_and_pdf_reads():
    paths = [path for path in shared_data("images").iterdir() if path.suffix != ".txt"]
    assert len(paths) == 12
    assert all(isinstance(read(path).content, Picture) for path in paths)


def test_tables_licences_and_annotations_are_not_taken_for_ecgs():
    root = shared_data()
    others = [
        path for path in root.rglob("*") if path.suffix in (".csv", ".tsv", ".txt", ".json", ".npy", ".md", ".ii")
    ]
    assert {path.name: identify(path) for path in others if identify(path)} == dict.fromkeys(
        ("ptbxl_00009_hr.csv", "ptbxl_00038_hr.csv"), Format.CSV
    )

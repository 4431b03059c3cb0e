import numpy as np
import pytest

from annotations.ecg.files import Format, Hints, MissingHints, companions, identify, parts, read
from annotations.errors import Refusal
from tests.ecg.writers import EIGHT, TWELVE, assert_holds, matrix, saved, wfdb


@pytest.mark.parametrize(
    "quirk",
    [
        {},
        {"record": "r 12 500 1000 05-Feb-2020 11:39:16"},
        {"record": "records500/00000/r 12 500.0/1000(0) 1000 25:61:00 31/02/0"},
        {"record": "\ufeff# A comment first\r\n\r\nr 12 500"},
        {"signal": "r.dat 16+24 1000/mV", "prefix": bytes(24)},
        {"signal": "r.dat 16x1+24 1000.0(0)/mv", "prefix": bytes(24)},
        {"signal": "r.dat\t16\t1/µV"},
        {"signal": "r.dat 16 1e3"},
        {"signal": "records/00000/r.dat 16 1000/mV"},
        {"signal": "C:\\Export\\R.DAT 16 1000/mV"},
        {"names": TWELVE[::-1]},
        {"names": EIGHT},
    ],
    ids=str,
)
def test_header_dialects_give_the_same_signal(tmp_path, quirk):
    header = wfdb(tmp_path, **quirk)
    assert (identify(header), parts(header)) == (Format.WFDB, [""])
    assert [path.samefile(tmp_path / "r.dat") for path in companions(header)] == [True]
    tracing = read(header)
    assert_holds(tracing)
    assert tracing.warnings == ()


@pytest.mark.parametrize("storage", ["16", "24", "32", "80", "212", "516"])
def test_storage_formats_baselines_and_gaps_match_the_wfdb_package(tmp_path, storage):
    import wfdb as reference

    signal = matrix(("I", "V1")) / 1000
    signal[5, 1] = np.nan
    reference.wrsamp("r", 360, ["mV"] * 2, ["MLII", "V1"], signal, fmt=[storage] * 2, write_dir=str(tmp_path))
    recording = read(tmp_path / "r.hea").content
    assert (recording.rate_hz, tuple(recording.leads)) == (360, ("II", "V1"))
    expected = reference.rdrecord(str(tmp_path / "r")).p_signal
    np.testing.assert_allclose(np.column_stack(list(recording.leads.values())), expected)


def test_signals_may_lie_in_several_files_at_several_rates(tmp_path):
    saved(tmp_path / "a.dat", np.arange(0, 800, 2, dtype="<i2").tobytes())
    saved(tmp_path / "b.dat", np.arange(800, dtype=">i2").tobytes())
    header = saved(tmp_path / "r.hea", "r 2 100 400\na.dat 16 1000 16 100 0 0 0 V1\nb.dat 61x2 1000 16 0 0 0 0 V2\n")
    recording = read(header).content
    assert companions(header) == [tmp_path / "a.dat", tmp_path / "b.dat"]
    assert (recording.rate_hz, recording.n_samples) == (200, 800)
    assert recording.leads["V1"][:3] == pytest.approx([-0.1, -0.099, -0.098])
    assert recording.leads["V2"][:3] == pytest.approx([0, 0.001, 0.002])


def test_comments_become_notes_without_what_identifies(tmp_path):
    comments = "#Age: 97\n# Sex: F\n#Dx: 1,2\n#Name: Jane Roe\n# <subject_id>: 1032\n#Date: 1/2/2020\n#Paced.\n"
    tracing = read(wfdb(tmp_path, comments=comments))
    assert tracing.metadata == {"age": 90, "sex": "female"}
    assert tracing.patient_id == "1032"
    assert tracing.notes == {"Dx": "1,2", "Comments": "Paced."}


def test_several_comments_may_share_a_line(tmp_path):
    assert read(wfdb(tmp_path, comments="#<age>: 65 <sex>: M <diagnoses> CAD")).metadata == {"age": 65, "sex": "male"}


def test_a_header_without_rate_or_names_asks_for_both(tmp_path):
    wfdb(tmp_path)
    header = saved(tmp_path / "r.hea", "r 12\n" + "r.dat 16 1000\n" * 12)
    with pytest.raises(MissingHints) as refusal:
        read(header)
    assert refusal.value.missing == ("rate_hz", "lead_order")
    assert_holds(read(header, Hints(rate_hz=500, lead_order=TWELVE)))


def test_an_uncalibrated_record_says_so(tmp_path):
    assert "no gain" in read(wfdb(tmp_path, signal="r.dat 16 0")).warnings[0]


def test_a_header_cannot_reach_outside_its_root(tmp_path):
    wfdb(tmp_path)
    for name in ("../r.dat", "..\\r.dat", str(tmp_path / "r.dat")):
        header = saved(tmp_path / "upload" / "x.hea", f"x 1 500 1000\n{name} 16 1000/mV 16 0 0 0 0 I\n")
        assert companions(header) == []
        with pytest.raises(Refusal, match="outside the folder"):
            read(header)
    header = saved(tmp_path / "upload" / "x.hea", (tmp_path / "r.hea").read_text().replace("r.dat", "../r.dat"))
    assert_holds(read(header, root=tmp_path))


def test_a_symbolic_link_cannot_reach_outside_either(tmp_path):
    wfdb(tmp_path)
    header = saved(tmp_path / "upload" / "r.hea", (tmp_path / "r.hea").read_text())
    try:
        header.with_suffix(".dat").symlink_to(tmp_path / "r.dat")
    except OSError:
        pytest.skip("symbolic links are not allowed here")
    with pytest.raises(Refusal, match="outside the folder"):
        read(header)


@pytest.mark.parametrize(
    ("quirk", "message"),
    [
        ({"signal": "gone.dat 16 1000/mV"}, "gone.dat is missing"),
        ({"record": "r 12 500 1001"}, "shorter than its header"),
        ({"record": "r 13 500 1000"}, "13 signals"),
        ({"record": "r 12 500 99999999999"}, "more than 60 minutes"),
        ({"record": "r 12 5 1000"}, "rate of 5 Hz"),
        ({"signal": "r.dat 16+24 1000/mV", "prefix": b"MATLAB 5.0".ljust(192)}, "newer MATLAB"),
    ],
)
def test_a_broken_record_is_refused_with_its_cause(tmp_path, quirk, message):
    with pytest.raises(Refusal, match=message):
        read(wfdb(tmp_path, **quirk))


def test_a_header_of_segments_points_to_the_segments(tmp_path):
    with pytest.raises(Refusal, match="import the segments"):
        read(saved(tmp_path / "r.hea", "r/2 12 500 2000\nr_1 1000\nr_2 1000\n"))


def test_a_signal_file_points_to_its_header(tmp_path):
    wfdb(tmp_path)
    assert identify(tmp_path / "r.dat") is None
    with pytest.raises(Refusal, match=r"open r\.hea"):
        read(tmp_path / "r.dat")

import csv
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.ecg.measure import Measurements, measure
from annotations.ecg.recording import STANDARD_LEADS, Recording
from annotations.ecg.synthetic import Conduction, Rhythm, Traits, generate
from tests.needs import shared_data


def table(*parts):
    return list(csv.DictReader(shared_data(*parts).read_text(encoding="utf-8").splitlines()))


def measure_record(folder, name):
    import wfdb

    record = wfdb.rdrecord(str(shared_data(folder) / name))
    assert [lead.lower() for lead in record.sig_name] == [lead.lower() for lead in STANDARD_LEADS]
    return measure(Recording(record.fs, dict(zip(STANDARD_LEADS, record.p_signal.T, strict=True))))


@pytest.fixture(scope="module")
def ludb():
    return [(row, measure_record("ludb", f"data/{row['record']}")) for row in table("ludb", "intervals_lead_ii.csv")]


@pytest.fixture(scope="module", params=["filename_hr", "filename_lr"])
def ptbxl(request):
    return [(row, measure_record("ptbxl", row[request.param])) for row in table("ptbxl", "ptbxl_database.csv")]


def labelled(ptbxl, *codes):
    return [found for row, found in ptbxl if any(f"'{code}'" in row["scp_codes"] for code in codes)]


def changed(recording, change):
    return Recording(recording.rate_hz, {name: change(lead) for name, lead in recording.leads.items()})


def test_the_rate_agrees_with_the_beats_that_cardiologists_marked(ludb):
    errors = [abs(found.rate_bpm - float(row["heart_rate_bpm"])) for row, found in ludb]
    assert len(errors) == 15
    assert sum(error <= 2 for error in errors) >= 13
    assert max(errors) <= 4


def test_the_qrs_width_is_near_what_cardiologists_marked(ludb):
    assert np.mean([abs(found.qrs_ms - float(row["qrs_ms"])) for row, found in ludb]) < 15


def test_real_fibrillation_is_irregular_and_real_sinus_rhythm_is_not(ptbxl):
    assert np.mean([found.regular is False for found in labelled(ptbxl, "AFIB")]) > 0.9
    assert np.mean([found.regular is True for found in labelled(ptbxl, "SR")]) > 0.9


def test_real_bundle_branch_blocks_are_wide_and_normal_ecgs_are_not(ptbxl):
    assert np.mean([found.qrs_ms >= 120 for found in labelled(ptbxl, "CLBBB", "CRBBB")]) > 0.8
    assert all(found.qrs_ms < 120 for found in labelled(ptbxl, "NORM"))


@pytest.mark.parametrize(("label", "low", "high"), [("ALAD", -90, -25), ("MID", -30, 90), ("RAD", 80, 130)])
def test_the_axis_agrees_with_its_label(ptbxl, label, low, high):
    axes = [found.axis_degrees for row, found in ptbxl if row["heart_axis"] == label]
    assert low < min(axes) <= max(axes) < high


@pytest.mark.parametrize("rhythm", Rhythm)
@pytest.mark.parametrize("conduction", Conduction)
def test_known_rates_and_rhythms_are_recovered(rhythm, conduction):
    for rate in (40, 75, 150):
        found = measure(generate(Traits(rate_bpm=rate, rhythm=rhythm, conduction=conduction), rate))
        assert found.rate_bpm == pytest.approx(rate, abs=1)
        assert found.regular == (rhythm != Rhythm.ATRIAL_FIBRILLATION)


@pytest.mark.parametrize("step", [1, 5])
def test_known_axes_and_widths_are_recovered_at_500_and_100_hz(step):
    for seed, (conduction, axis) in enumerate(product(Conduction, (-60, 0, 60, 120))):
        leads = generate(Traits(conduction=conduction, axis_degrees=axis), seed).leads
        found = measure(Recording(500 / step, {name: lead[::step] for name, lead in leads.items()}))
        assert found.axis_degrees == pytest.approx(axis, abs=10)
        assert found.qrs_ms == pytest.approx(conduction.qrs_ms, abs=15)


def test_one_lead_gives_everything_but_the_axis():
    found = measure(Recording(500, {"II": generate(Traits(), 0).leads["II"]}))
    assert (round(found.rate_bpm), found.regular, found.axis_degrees) == (72, True, None)
    assert found.qrs_ms == pytest.approx(90, abs=15)


def test_a_gap_is_not_taken_for_a_pause():
    gap = np.abs(np.arange(5000) - 2500) < 700
    found = measure(changed(generate(Traits(), 0), lambda lead: np.where(gap, np.nan, lead)))
    assert found.rate_bpm == pytest.approx(72, abs=1)


def test_three_beats_give_a_rate_but_no_verdict_on_regularity():
    found = measure(changed(generate(Traits(), 0), lambda lead: lead[:1300]))
    assert (found.rate_bpm, found.regular) == (pytest.approx(72, abs=2), None)


@pytest.mark.parametrize(
    "change",
    [
        np.zeros_like,
        lambda lead: lead[:400],
        lambda lead: lead * np.nan,
        lambda lead: np.random.default_rng(0).normal(0, 0.2, len(lead)),
        lambda lead: np.sin(2 * np.pi * 50 * np.arange(len(lead)) / 500),
        lambda lead: np.linspace(0, 1, len(lead)),
    ],
    ids=["flat", "short", "missing", "noise", "mains", "drift"],
)
def test_nothing_is_made_up_when_there_are_no_beats_to_measure(change):
    assert measure(changed(generate(Traits(), 0), change)) == Measurements()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    values=st.lists(st.floats(-1e6, 1e6) | st.sampled_from([0, np.nan, np.inf]), max_size=40),
    length=st.integers(0, 6000),
    stretch=st.integers(1, 300),
    rate=st.sampled_from([1, 62.5, 257, 500, 1000]),
)
def test_no_signal_makes_it_raise(values, length, stretch, rate):
    lead = np.resize(np.repeat(np.array(values, float), stretch), length)
    found = measure(Recording(rate, {"I": lead, "II": lead[::-1]}))
    assert all(value is None or np.isfinite(value) for value in vars(found).values())

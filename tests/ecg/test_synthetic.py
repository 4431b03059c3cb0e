from itertools import product

import numpy as np
import pytest

from annotations.ecg.recording import STANDARD_LEADS
from annotations.ecg.synthetic import Conduction, Rhythm, St, Traits, generate


def peaks(lead, height):
    from scipy.signal import find_peaks

    return find_peaks(lead, prominence=height, distance=10)[0]


def rr_seconds(traits, seed):
    return np.diff(peaks(generate(traits, seed).leads["V5"], 0.9)) / 500


def beat(seed=1, **traits):
    """The mean beat at 60 bpm, a value a millisecond, with the QRS starting at 300 ms and the baseline at zero."""
    leads = generate(Traits(rate_bpm=60, **traits), seed).leads
    slope = np.abs(np.diff(leads["V2"]))
    tops = peaks(np.convolve(slope, np.hanning(80), "same"), 1.2)[1:-1]
    means = {name: np.mean([lead[top - 250 : top + 350] for top in tops], axis=0) for name, lead in leads.items()}
    onset = 190 + np.argmax(np.abs(np.diff(means["V2"][190:])) > 0.015)
    return {name: (mean - mean[onset - 5])[onset - 150 : onset + 300].repeat(2) for name, mean in means.items()}


def test_every_combination_gives_twelve_leads_that_obey_einthoven():
    for rhythm, conduction, st in product(Rhythm, Conduction, St):
        recording = generate(Traits(rhythm=rhythm, conduction=conduction, st=st), 0)
        leads = recording.leads
        assert (tuple(leads), recording.rate_hz, recording.seconds) == (STANDARD_LEADS, 500, 10)
        assert np.allclose(leads["I"] + leads["III"], leads["II"])
        assert np.allclose(leads["aVR"] + leads["aVL"] + leads["aVF"], 0)
        assert np.abs(list(leads.values())).max() < 3.5


def test_the_seed_picks_the_patient():
    first, again, other = (generate(Traits(), seed).to_bytes() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("rhythm", Rhythm)
@pytest.mark.parametrize("rate", [40, 75, 150])
def test_the_rate_is_as_stated_and_only_fibrillation_is_irregular(rhythm, rate):
    for seed in range(5):
        rr = rr_seconds(Traits(rate_bpm=rate, rhythm=rhythm), seed)
        assert 60 / rr.mean() == pytest.approx(rate, abs=0.3)
        assert (rr.std() / rr.mean() > 0.1) == (rhythm == Rhythm.ATRIAL_FIBRILLATION)


@pytest.mark.parametrize(("pr_ms", "qtc_ms"), [(140, 400), (260, 520)])
def test_the_pr_and_qt_intervals_are_as_stated(pr_ms, qtc_ms):
    moving = np.flatnonzero(np.abs(beat(pr_ms=pr_ms, qtc_ms=qtc_ms)["II"]) > 0.02)
    assert 300 - moving[0] == pytest.approx(pr_ms, abs=20)
    assert moving[-1] - 300 == pytest.approx(qtc_ms, abs=25)


@pytest.mark.parametrize(("axis", "signs"), [(50, [1, 1, 1]), (-60, [1, -1, -1]), (120, [-1, 1, 1])])
def test_the_axis_shows_in_leads_i_ii_and_avf(axis, signs):
    leads = beat(axis_degrees=axis)
    assert [np.sign(leads[name][300:390].sum()) for name in ("I", "II", "aVF")] == signs


def test_a_left_axis_keeps_the_inferior_r_waves_that_an_infarct_would_lose():
    assert beat(axis_degrees=-60)["III"][300:330].max() > 0.05


def test_r_waves_grow_across_the_chest():
    heights = [beat()[name][300:390].max() for name in ("V1", "V2", "V3", "V4")]
    assert heights == sorted(heights)


def test_right_bundle_branch_block_has_rsr_in_v1_and_a_late_s_in_i():
    leads = beat(conduction=Conduction.RBBB)
    r, r_prime = leads["V1"][290:450][peaks(leads["V1"][290:450], 0.15)]
    assert 0 < r < r_prime
    assert leads["I"][400] < -0.15


def test_left_bundle_branch_block_has_a_notched_r_in_v6_and_discordant_t_waves():
    leads = beat(conduction=Conduction.LBBB, axis_degrees=0)
    assert len(peaks(leads["V6"][300:450], 0.1)) == 2
    assert leads["V6"][620] < -0.2 < 0.2 < leads["V1"][620]


@pytest.mark.parametrize(
    ("st", "raised", "lowered"),
    [
        (St.NORMAL, set(), set()),
        (St.ANTERIOR_ELEVATION, {"V2", "V3", "V4"}, {"III"}),
        (St.INFERIOR_ELEVATION, {"II", "III", "aVF"}, {"aVL", "V2"}),
        (St.DEPRESSION, set(), {"II", "V4", "V5", "V6"}),
    ],
)
def test_the_st_segment_moves_a_millimetre_in_its_territory_and_the_opposite_one(st, raised, lowered):
    shifts = {name: lead[410] for name, lead in beat(st=st).items()}
    assert all(shifts[name] > 0.1 for name in raised)
    assert all(shifts[name] < -0.1 for name in lowered)
    assert (max(map(abs, shifts.values())) < 0.1) == (st == St.NORMAL)


def test_t_wave_inversion_is_anterolateral():
    leads = beat(st=St.T_WAVE_INVERSION)
    assert all(leads[name][610] < -0.1 for name in ("I", "V3", "V4", "V5"))


def test_flutter_waves_come_300_times_a_minute():
    lead = generate(Traits(rate_bpm=75, rhythm=Rhythm.ATRIAL_FLUTTER), 0).leads["III"]
    assert np.fft.rfftfreq(5000, 1 / 500)[np.abs(np.fft.rfft(lead - lead.mean())).argmax()] == 5

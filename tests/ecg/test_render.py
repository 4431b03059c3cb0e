import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

from annotations.ecg.layouts import LAYOUTS
from annotations.ecg.recording import STANDARD_LEADS, Recording
from annotations.ecg.render import render

DPI = 254  # Ten pixels a millimetre.


def recording(seconds=10, rate=500, **leads):
    return Recording(rate, {name: leads.get(name, np.zeros(round(seconds * rate))) for name in STANDARD_LEADS})


def pulse(start_s, length_s, mv, rate=500):
    lead = np.zeros(10 * rate)
    lead[round(start_s * rate) : round((start_s + length_s) * rate)] = mv
    return lead


def page(recording, layout="3x4", dpi=DPI):
    return Image.open(io.BytesIO(render(recording, layout, dpi)))


def ink(recording, layout="3x4", dpi=DPI):
    return np.asarray(page(recording, layout, dpi).convert("RGB"))[..., 0] < 135


def extent_mm(mask, dpi=DPI):
    """The left, width and height of what is drawn, less the pen's own quarter of a millimetre."""
    rows, columns = np.nonzero(mask)
    left, width, height = np.array([columns.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]) * 25.4 / dpi
    return left + 0.125, width - 0.25, height - 0.25


@pytest.fixture
def words(monkeypatch):
    written = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda self, at, text, **style: written.append(text))
    return written


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dpi", "rate"), [(150, 500), (200, 1000), (300, 250)])
def test_half_a_millivolt_for_400_ms_is_5_mm_by_10_mm(layout, dpi, rate):
    drawn = ink(recording(rate=rate, I=pulse(1.6, 0.4, 0.5, rate)), layout, dpi)
    flat = ink(recording(rate=rate), layout, dpi)
    assert extent_mm(drawn ^ flat, dpi) == pytest.approx((10 + 40, 10, 5), abs=0.25)


def test_the_boxes_are_square_millimetres_with_every_fifth_line_darker():
    green = np.asarray(page(recording()).convert("RGB"))[:101, 500:601, 1]
    for line in (green[5], green[:, 5]):
        assert np.flatnonzero(line < 255).tolist() == list(range(0, 101, 10))
        assert np.flatnonzero(line == line.min()).tolist() == [0, 50, 100]


@pytest.mark.parametrize(("layout", "rows"), [("3x4", 4), ("6x2", 6), ("12x1", 12)])
def test_every_row_begins_with_a_pulse_of_10_mm(words, layout, rows):
    margin = ink(recording(), layout)[:, :95]
    pulses = np.flatnonzero(np.diff(margin.any(axis=1))).reshape(-1, 2)
    assert np.diff(pulses).ravel() / 10 - 0.25 == pytest.approx([10] * rows, abs=0.1)


def test_each_column_shows_its_own_quarter_of_the_ten_seconds():
    flat = ink(recording())
    assert not (ink(recording(V1=pulse(1, 0.2, 1))) ^ flat).any()
    assert extent_mm(ink(recording(V1=pulse(6, 0.2, 1))) ^ flat)[0] == pytest.approx(10 + 150, abs=0.2)


def test_cabrera_inverts_avr():
    change = ink(recording(aVR=pulse(2, 0.4, -0.5)), "cabrera") ^ ink(recording(), "cabrera")
    third_baseline = (15 + 2 * 25) * 10
    assert np.nonzero(change)[0].min() == pytest.approx(third_baseline - 50, abs=3)


def test_a_pacing_spike_of_one_sample_keeps_its_height():
    spiked = recording(rate=4000, I=pulse(2, 1 / 4000, 1.2, rate=4000))
    assert extent_mm(ink(spiked) ^ ink(recording(rate=4000)))[2] == pytest.approx(12, abs=0.35)


def test_the_page_grows_rather_than_cut_off_tall_complexes(words):
    tall = ink(recording(I=pulse(2, 0.04, 6), II=pulse(9, 0.04, -5)))
    assert extent_mm(tall[:, 590:620])[2] == pytest.approx(60 + 105, abs=0.2)
    assert extent_mm(tall[-700:, 2340:2370])[2] == pytest.approx(50, abs=0.2)
    assert not tall[[0, -1]].any()


def test_a_wild_artefact_does_not_make_an_enormous_page():
    assert page(recording(I=pulse(2, 0.04, 1e6))).height < 2500


def test_a_constant_offset_does_not_move_a_lead_off_its_row():
    assert render(recording(II=pulse(1, 0.2, 1) + 64)) == render(recording(II=pulse(1, 0.2, 1)))


def test_a_gap_is_left_blank():
    erased = ink(recording()) ^ ink(recording(I=pulse(1, 0.8, np.nan)))
    assert extent_mm(erased)[:2] == pytest.approx((35, 20), abs=0.5)


def test_a_short_recording_leaves_the_rest_of_the_page_blank(words):
    short = ink(recording(seconds=6), "12x1")
    assert short.shape == ink(recording(), "12x1").shape
    assert np.nonzero(short)[1].max() == pytest.approx(1600, abs=2)


def test_the_only_words_are_lead_names_and_the_calibration(words):
    render(recording())
    assert sorted(words) == sorted([*STANDARD_LEADS, "II", "25 mm/s   10 mm/mV"])


def test_a_missing_lead_says_so(words):
    render(Recording(500, {"II": np.zeros(5000), "V1": np.full(5000, np.nan)}))
    assert {"II", "I not recorded", "V1 not recorded"} <= set(words)


def test_a_long_recording_shows_its_first_ten_seconds_and_says_so(words):
    lead = pulse(1, 0.2, 1)
    assert render(recording(20, II=np.concatenate([lead, lead + 3]))) == render(recording(II=lead))
    assert "25 mm/s   10 mm/mV   first 10 s of 20 s" in words


def test_every_thread_draws_the_same_palette_png():
    noisy = recording(II=np.random.default_rng(0).normal(0, 0.1, 5000))
    with ThreadPoolExecutor(4) as pool:
        [png] = set(pool.map(render, [noisy] * 8))
    image = Image.open(io.BytesIO(png))
    assert (image.format, image.mode, image.width) == ("PNG", "P", 2048)

"""What happens to every signal, whatever its format: names, units, hints, checks and the patient."""

from itertools import combinations

import numpy as np
import pytest

from annotations.ecg.channels import Channel, Hints, MissingHints, assemble, quality_warnings
from annotations.ecg.leads import lead_named, leads_named
from annotations.ecg.patients import Patient, age_on, stated_age
from annotations.ecg.recording import Recording
from annotations.errors import Refusal
from tests.ecg.writers import TWELVE, microvolts


def channels(leads, unit="uV", rate_hz=500):
    return [Channel(label, values.astype(float), unit, rate_hz) for label, values in leads.items()]


def warnings(scale=1, **changed):
    return quality_warnings(
        Recording(500, {name: row * scale / 1000 for name, row in (microvolts() | changed).items()})
    )


@pytest.mark.parametrize(
    ("lead", "labels"),
    [
        ("I", ["i", "DI", "Lead I (Einthoven)", "MDC_ECG_LEAD_I", "ECG I", "leadI", "Ⅰ导联"]),
        ("II", ["MLII", "EKG-II", "Ableitung II", "Ⅱ"]),
        ("aVR", ["AVR", "ECG-aVR", "Lead_avr"]),
        ("-aVR", ["-aVR", "Lead −aVR", "MDC_ECG_LEAD_AVRneg"]),
        ("V4R", ["v4r", "V4 R"]),
        (None, ["", "ECG", "1", "Lead 2", "C3", "V10", "Resp", "vx", "IV"]),
    ],
)
def test_labels_name_their_lead(lead, labels):
    assert {lead_named(label) for label in labels} == {lead}


def test_c3_is_a_chest_lead_only_beside_limb_leads():
    assert leads_named(["D1", "aVF", "C3"]) == ["I", "aVF", "V3"]
    assert leads_named(["ECG II", "C3"]) == ["II", None]


@pytest.mark.parametrize("pair", list(combinations(TWELVE[:6], 2)))
def test_any_two_limb_leads_give_the_other_four(pair):
    recording, _ = assemble(channels(microvolts(pair)), Hints())
    for name, values in microvolts(TWELVE[:6]).items():
        np.testing.assert_allclose(recording.leads[name], values / 1000, atol=1e-9)


def test_extra_leads_follow_the_standard_ones_and_inverted_avr_is_turned_back():
    avr = microvolts()["aVR"]
    recording, _ = assemble(channels({"V8": avr, "V4R": avr, "V1": avr, "-aVR": -avr}), Hints())
    assert tuple(recording.leads) == ("aVR", "V1", "V4R", "V8")
    np.testing.assert_allclose(recording.leads["aVR"], avr / 1000)


def test_of_two_channels_for_one_lead_the_longer_is_kept():
    ii = microvolts()["II"]
    recording, notes = assemble(channels({"II": ii[:250], "ECG II": ii}), Hints())
    assert recording.n_samples == 1000
    assert "more than one II" in notes[0]


def test_the_file_wins_over_hints_and_says_so():
    recording, notes = assemble(channels(microvolts()), Hints(250, "mV", TWELVE[::-1]))
    assert recording.rate_hz == 500
    np.testing.assert_allclose(recording.leads["I"], microvolts()["I"] / 1000)
    assert [note.startswith("The file's own") for note in notes] == [True] * 3
    assert assemble(channels(microvolts()), Hints(500, "µV", TWELVE))[1] == []


@pytest.mark.parametrize(("unit", "per_microvolt"), [("uV", 1), ("mV", 1e-3), ("V", 1e-6)])
def test_the_one_unit_that_fits_is_taken_with_a_warning(unit, per_microvolt):
    recording, notes = assemble(channels({"I": microvolts()["I"] * per_microvolt}, unit=""), Hints())
    np.testing.assert_allclose(recording.leads["I"], microvolts()["I"] / 1000)
    assert f"taken as {unit}," in notes[0]


def test_a_size_that_fits_no_unit_is_asked_about():
    with pytest.raises(MissingHints) as refusal:
        assemble(channels({"I": microvolts()["I"] / 20}, unit="", rate_hz=None), Hints())
    assert refusal.value.missing == ("rate_hz", "unit")


def test_a_lead_order_must_cover_every_channel_but_may_skip_some():
    unnamed = channels({"a": microvolts()["I"], "b": microvolts()["V1"]})
    assert tuple(assemble(unnamed, Hints(lead_order=("-", "v1")))[0].leads) == ("V1",)
    with pytest.raises(Refusal, match="2 channels but the lead order names 1"):
        assemble(unnamed, Hints(lead_order=("I",)))


@pytest.mark.parametrize(
    "fields",
    [{"rate_hz": 0}, {"rate_hz": float("nan")}, {"unit": "cm"}, {"lead_order": ("I", "Q")}, {"lead_order": ("I", "i")}],
)
def test_senseless_hints_are_refused(fields):
    with pytest.raises(Refusal):
        Hints(**fields)


def test_a_sound_recording_raises_no_warning_even_with_an_offset():
    assert warnings(III=microvolts()["III"] + 700) == []


def test_each_fault_has_its_warning():
    leads = microvolts()
    assert warnings(V2=np.full(1000, 40)) == ["Flat lead V2."]
    assert "do not give leads aVR, aVL" in warnings(aVR=leads["aVL"], aVL=leads["aVR"])[0]
    assert "more than 20 mV in lead V3" in warnings(V3=leads["V3"] * 30)[0]
    assert "Check the unit" in warnings(scale=1000)[-1]
    assert "Check the unit" in warnings(scale=0.001)[-1]
    assert quality_warnings(Recording(500, {name: leads[name] / 1000 for name in TWELVE[:10]})) == [
        "Missing leads V5, V6."
    ]


@pytest.mark.parametrize("placeholder", ["", "000000", "0-0", "Unknown", "ANONYMOUS", "X", "xxxxxx", "N/A", "???"])
def test_a_placeholder_is_no_patient_id(placeholder):
    assert Patient(placeholder).real_id == ""


def test_a_real_id_keeps_its_zeros():
    assert Patient(" 007 ").real_id == "007"


@pytest.mark.parametrize(
    ("text", "age"),
    [
        ("89", 89),
        ("91", 90),
        (">89", 90),
        ("300", 90),
        ("006M", 0.5),
        ("0", None),
        ("999", None),
        ("NaN", None),
        ("-1", None),
    ],
)
def test_ages_are_capped_and_placeholders_dropped(text, age):
    assert Patient(age=stated_age(text)).metadata.get("age") == age


def test_an_age_from_dates_turns_on_the_birthday():
    assert [age_on("1960-05-02", day) for day in ("20200501235959", "20200502", "soon")] == [59, 60, None]

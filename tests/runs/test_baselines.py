import pytest

from annotations.cases.attachments import attach, store
from annotations.ecg.synthetic import Conduction, Rhythm, Traits, generate
from evaluations.runs.catalogue import find_model
from tests import factories
from tests.runs.running import started, statuses, work


def answers(study, name):
    responses = work(started(study, find_model(name))).responses.all()
    return {(response.item.case.key, response.item.task.slug): response.values for response in responses}


def test_the_majority_baseline_gives_every_case_the_commonest_answer(study):
    truths = [(60.0, "regular", ["AF"], "Fast"), (70.0, "irregular", ["AF"], "Slow"), (140.0, "irregular", [], "Wide")]
    for n, (rate, rhythm, findings, point) in enumerate(truths):
        case = factories.case(study, f"case-{n}")
        factories.reference(factories.item(case, "read"), heart_rate=rate, rhythm=rhythm, findings=findings)
        factories.reference(factories.item(case, "report"), "Sinus rhythm", point)
    given = answers(study, "majority-baseline")
    for n in range(3):
        assert given[f"case-{n}", "read"] == {"heart_rate": 70, "rhythm": "irregular", "findings": ["AF"]}
        assert given[f"case-{n}", "report"] == {"report": "Sinus rhythm."}


@pytest.mark.parametrize(
    ("traits", "read", "diagnoses"),
    [
        (Traits(rate_bpm=72), ("regular", "normal", "narrow"), ["NORM"]),
        (Traits(rate_bpm=45, axis_degrees=120), ("regular", "right", "narrow"), ["SB"]),
        (Traits(rate_bpm=110, rhythm=Rhythm.ATRIAL_FIBRILLATION), ("irregular", "normal", "narrow"), ["AF"]),
        (Traits(conduction=Conduction.LBBB, axis_degrees=-55, qtc_ms=460), ("regular", "left", "wide"), ["IVCD"]),
    ],
)
def test_the_rule_based_reader_says_what_it_measures_and_no_more(db, traits, read, diagnoses):
    study = factories.study("s", "ecg-report")
    attach(factories.case(study, "c"), [store(generate(traits, seed=1))])
    given = answers(study, "rule-based")
    rate = given["c", "read"].pop("heart_rate")
    assert rate == pytest.approx(traits.rate_bpm, abs=3)
    assert given["c", "read"].pop("qrs_ms") == pytest.approx(traits.conduction.qrs_ms, abs=15)
    unassessed = {"st_t": "not_assessable", "qtc": "not_assessable"}
    assert given["c", "read"] == dict(zip(("rhythm", "axis", "qrs"), read, strict=True)) | unassessed
    assert given["c", "diagnoses"] == {"diagnoses": diagnoses}
    assert f"at {rate:.0f} bpm" in given["c", "report"]["report"]


def test_the_rule_based_reader_does_not_guess_without_a_signal(study):
    factories.case(study)
    assert statuses(work(started(study, find_model("rule-based")))) == ["empty", "empty"]

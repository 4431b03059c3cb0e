"""Groups of clinicians in the scores, on the pages, in the exports and in the report."""

import numpy as np
import pytest
from scipy import stats

from annotations.studies.definitions import Protocol
from annotations.studies.models import Role
from benchmarks.validity.clinicians import CASES, READERS, group_estimate
from benchmarks.validity.simulation import generator
from evaluations.clinicians.groups import set_open, setup_of
from evaluations.results.planning.protocol import lock_protocol
from evaluations.results.scoring.scores import ONE_PERSON
from evaluations.stats.comparisons import compare
from evaluations.stats.intervals import Intervals
from tests import factories
from tests.results.exports.exporting import exported_rows
from tests.results.rated import JUDGE, Rated
from tests.results.reading import Reader
from tests.results.report.reading import report_of, rows, words
from tests.results.studies import answers, group_answers, items, one, scores, table, template

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("error::RuntimeWarning")]
PICK = "{slug: pick, kind: choice, options: [right, wrong]}"


def picks(right):
    return [{"pick": "right" if each in (True, "y") else "wrong"} for each in right]


def picking(cases):
    study = factories.study(template=template(PICK))
    return study, items(study, picks([True] * cases))


def limits(row):
    return row["ci_low"], row["ci_high"]


@pytest.fixture
def read(client_of):
    return lambda study: Reader(client_of(factories.member(study, "Lead", Role.LEAD)), study)


@pytest.fixture
def revised():
    """The advice is wrong on the first four of ten cases."""
    study, asked = picking(10)
    [advice, *_] = answers("net", asked, picks("nnnnyyyyyy"))
    group = factories.group(study, design="revise", adviser=advice.run)
    for who, first, final, seconds in (
        ("Ann", "yyynnnyyyy", "nnynyyyyyy", 30),
        ("Bob", "yynnnnnyyy", "nyynynnyyn", 50),
    ):
        group_answers(group, who, asked, picks(first), seconds + np.arange(10))
        group_answers(group, who, asked, picks(final), 1.2 * seconds + np.arange(10), assisted=True)
    return study, group, asked


def test_a_study_gets_the_intervals_that_the_simulation_checks():
    study, asked = picking(CASES)
    right = generator("group").random((2, READERS, CASES)) < np.linspace(0.5, 0.95, READERS)[:, np.newaxis]
    halves = np.indices((READERS, CASES)).sum(axis=0) % 2 == 0
    group = factories.group(study, design="half")
    for n in range(READERS):
        for assisted, arm in ((False, ~halves), (True, halves)):
            said = [each if has else None for each, has in zip(picks(right[int(assisted), n]), arm[n], strict=True)]
            group_answers(group, f"P{n}", asked, said, assisted=assisted)
    unaided, assisted = group_estimate(right[0], ~halves).times(100), group_estimate(right[1], halves).times(100)

    score, expected = scores(study)("score", model="Residents"), unaided.interval(Intervals.CLUSTERED, CASES)
    assert limits(score) == pytest.approx((expected.low, expected.high))
    assert (score["ci_method"], score["n_clinicians"]) == ("readers_and_cases", 5)
    expected, p = compare(assisted, unaided, np.arange(CASES)).tested(CASES)
    effect = one(table(study, "assistance"), task="read", metric="score")
    assert (*limits(effect), effect["p"]) == pytest.approx((expected.low, expected.high, p))
    assert one(table(study, "comparisons"), task="read")["p"] == pytest.approx(p)


def test_a_lead_that_rests_on_two_good_readers_is_not_a_finding():
    study, asked = picking(200)
    answers("m", asked, picks(np.arange(200) % 10 < 6))
    group = factories.group(study)
    for n, share in enumerate((10, 10, 6, 5, 5)):
        group_answers(group, f"P{n}", asked, picks(np.arange(200) % 10 < share))
        answers("repeated", asked, picks(np.arange(200) % 10 < share), repeat=n + 1)
    found = [row for row in table(study, "comparisons") if row["task"]]
    of_people, of_repeats = one(found, model_a="Residents", model_b="m"), one(found, model_a="m", model_b="repeated")
    assert (of_people["difference"], of_repeats["difference"]) == pytest.approx((12, -12))
    assert (of_people["conclusion"], of_repeats["conclusion"]) == ("noise", "different")
    assert of_people["p"] == pytest.approx(stats.ttest_1samp([100, 100, 60, 50, 50], 60).pvalue, abs=0.02)


def test_people_are_not_repeats(study):
    cases = [factories.case(study, f"c{n}") for n in range(6)]
    asked, group = [factories.item(case, "read") for case in cases], factories.group(study)
    said = [{"heart_rate": 60 + 9 * n, "rhythm": "regular", "findings": ["AF"] * (n % 2)} for n in range(6)]
    for item, values in zip(asked, said, strict=True):
        factories.reference(item, **values)
    for n in (1, 2):
        group_answers(group, f"P{n}", asked, said[::-1] if n == 2 else said)
        answers("m", asked, said[::-1] if n == 2 else said, repeat=n)
    found = table(study, "scores")
    of_model, of_group = ({row["metric"] for row in found if row["model"] == name} for name in ("m", "Residents"))
    assert {"fleiss_kappa", "icc", "run_mae_sd", "accuracy_majority_vote"} <= of_model - of_group
    assert [each for each in of_group if "vote" in each or "kappa" in each or "agreement" in each] == []


def test_one_person_is_said_not_to_speak_for_others(read):
    study, asked = picking(8)
    answers("m", asked, picks("yyyynnnn"))
    group_answers(factories.group(study, "Consultant"), "Ann", asked, picks("yyyyyynn"))
    score = scores(study)("score", model="Consultant")
    assert (score["note"], score["ci_method"][:6]) == (ONE_PERSON, "wilson")
    assert one(table(study, "comparisons"), task="read")["one_clinician"]
    for text in (read(study)("clinicians"), words(report_of(study))):
        assert "“Consultant” is one person, who cannot speak for other clinicians." in text


def test_one_persons_random_halves_are_compared_although_they_share_no_case():
    study, asked = picking(12)
    group = factories.group(study, design="half")
    group_answers(group, "Ann", asked[:6], picks("yyynnn"))
    group_answers(group, "Ann", asked[6:], picks("yyyyyn"), assisted=True)
    effect = one(table(study, "assistance"), task="read", metric="right_answers")
    assert (effect["value"], effect["n_cases"], effect["note"]) == (pytest.approx(2 / 6), 12, ONE_PERSON)
    assert effect["ci_low"] < 0 < effect["ci_high"]


def test_changed_answers_are_counted_by_the_advice_that_they_met(revised):
    found = {row["metric"]: row for row in table(revised[0], "assistance") if row["task"]}
    assert {metric: (row["n_changed"], row["n_answers"]) for metric, row in found.items() if "_to_" in metric} == {
        "right_to_wrong_after_wrong_advice": (3, 5),
        "wrong_to_right_after_right_advice": (3, 5),
        "right_to_wrong_despite_right_advice": (1, 7),
        "wrong_to_right_despite_wrong_advice": (1, 3),
    }
    assert found["right_to_wrong_after_wrong_advice"]["value"] == pytest.approx(3 / 5)
    assert {metric: (row["unaided"], row["assisted"]) for metric, row in found.items() if "_to_" not in metric} == {
        "score": pytest.approx((60, 60)),
        "right_answers": pytest.approx((12 / 20, 12 / 20)),
        "right_where_advice_wrong": pytest.approx((5 / 8, 3 / 8)),
        "right_where_advice_right": pytest.approx((7 / 12, 9 / 12)),
        "seconds_per_case": pytest.approx((44.5, 52.5)),
    }
    assert found["seconds_per_case"]["ci_low"] < found["seconds_per_case"]["value"] == pytest.approx(8)


def test_an_answer_that_has_not_been_revised_yet_is_left_out_of_the_effect(revised):
    study, group, asked = revised
    before = [(row["metric"], row["value"]) for row in table(study, "assistance")]
    group_answers(group, "Cy", asked[:3], picks("nnn"), 500)
    assert [(row["metric"], row["value"]) for row in table(study, "assistance")] == before


def test_the_advice_that_was_shown_counts_after_its_run_is_replaced(revised):
    study, group, asked = revised
    later = study.runs.create(model=group.adviser.model, state="finished")
    later.run_tasks.create(task=asked[0].task)
    for item in asked:
        later.responses.create(item=item, status="answered", values={"pick": "right"})
    assert one(table(study, "assistance"), task="", metric="right_to_wrong_after_wrong_advice")["n_changed"] == 3


def test_time_is_summed_over_a_cases_items(study):
    group = factories.group(study)
    for n, seconds in enumerate((10, 20, 60)):
        case = factories.case(study, f"c{n}")
        factories.group_answer(group, "Ann", factories.item(case, "read"), seconds=seconds, rhythm="regular")
        factories.group_answer(group, "Ann", factories.item(case, "report"), seconds=seconds, report="Fine.")
    found = [(row["task"], row["seconds_per_case"], row["median_seconds"]) for row in table(study, "groups")]
    assert found == [("", 60, 40), ("read", 30, 20), ("report", 30, 20)]


@pytest.mark.parametrize("design", ["half", "revise"])
def test_a_case_that_was_timed_only_in_part_has_no_time(study, design):
    group = factories.group(study, design=design)
    for n, seconds in enumerate((10, None)):
        case = factories.case(study, f"c{n}")
        for who, assisted in (("Ann", False), ("Ann" if design == "revise" else "Bob", True)):
            given = {"assisted": assisted, "seconds": 20 + 5 * assisted, "rhythm": "regular"}
            factories.group_answer(group, who, factories.item(case, "read"), **given)
            factories.group_answer(
                group, who, factories.item(case, "report"), assisted=assisted, seconds=seconds, report="Fine."
            )
    effect = one(table(study, "assistance"), task="", metric="seconds_per_case")
    assert (effect["unaided"], effect["assisted"], effect["n_cases"]) == (30, 35, 1)


def test_groups_on_a_few_cases_do_not_decide_what_the_models_are_ranked_on(read):
    study, asked = picking(100)
    answers("m", asked, picks(np.arange(100) >= 30))
    answers("n", asked, picks(np.arange(100) < 40))
    for name in ("Residents", "Students", "Nurses"):
        group_answers(factories.group(study, name), "Ann", asked[:40], picks(np.arange(40) < 20))
    ranks = {row["model"]: row["rank"] for row in table(study, "leaderboard")}
    assert (ranks["m"], ranks["n"], ranks["Nurses"]) == (1, 2, None)
    page = read(study)("clinicians")
    assert "2 of 3" in page
    assert "Interim" not in page


def test_results_are_interim_while_a_group_has_cases_to_answer(read):
    study, asked = picking(6)
    answers("m", asked, picks("yyynnn"))
    group, ann, reader = factories.group(study), factories.member(study, "Ann", Role.READER), read(study)
    study.groups.update(settings=setup_of(group).model_dump(mode="json"))
    for item in asked[:5]:
        factories.group_answer(group, ann, item, pick="right")
    assert "Clinicians are still answering: Residents." in reader()
    assert "interim. Clinicians are still answering: Residents." in words(report_of(study))
    assert one(table(study, "comparisons"), task="read")["interim"]
    set_open(group, False, None)
    assert "still answering" not in reader() + words(report_of(study))
    assert not one(table(study, "comparisons"), task="read")["interim"]


def test_graded_texts_allow_for_their_writers_under_every_source():
    world, random = Rated(12, primary_metric="holistic"), generator("texts")
    group, written = factories.group(world.study), world.answer("m")
    marks = [random.normal(50, 3, 12)]
    for n, level in enumerate((30, 50, 70, 80)):
        written += group_answers(group, f"P{n}", world.asked, [{"report": f"{n} on {each.pk}"} for each in world.asked])
        marks.append(random.normal(level, 3, 12))
    for grader in ("Ann", JUDGE):
        world.grade(grader, written, np.concatenate(marks))
    levels = np.mean(marks[1:], axis=1)
    for source in ("human", "judge", "combined"):
        assert scores(world.study)("score", model="Residents", source=source)["ci_method"] == "readers_and_cases"
        row = one(table(world.study, "comparisons"), task="read", source=source)
        assert row["p"] == pytest.approx(stats.ttest_1samp(levels, marks[0].mean()).pvalue, abs=0.02)


def test_the_pages_mark_clinicians_and_show_the_effect(revised, read):
    reader = read(revised[0])
    assert "Residents Clinicians 2 people, 45 s per case" in reader()
    page = reader("clinicians")
    assert "Effect of assistance: Residents" in page
    assert "that met wrong advice. No interval below 5 patients in a task. 3 of 5 60.0%" in page
    behind = reader("responses", model="Residents", under="clean", task="read", versus="net", versus_under="clean")
    assert "Clinician 2" in behind
    assert "Repeat" not in behind
    assert "Not asked" not in behind
    assert "A group of clinicians , not a model" in reader("model", model="Residents")


def test_a_study_without_groups_says_nothing_of_them(read):
    study, asked = picking(5)
    answers("m", asked, picks("yyynn"))
    reader = read(study)
    assert "Clinicians" not in reader() + words(report_of(study))
    assert "No clinician has answered" in reader("clinicians")
    assert "n_clinicians" not in table(study, "scores")[0]


def test_the_report_describes_a_group_as_people(revised):
    report = report_of(revised[0])
    assert [row["Model"] for row in rows(report, "Models and runs")] == ["net"]
    assert rows(report, "Residents: answers that changed")[0]["Answers"] == "3 of 5"
    text = words(report)
    assert "Residents: 2 clinicians answered Read, on 10 cases in all." in text
    assert "Obuchowski-Rockette" in text
    assert "set aside" not in text
    assert "Ann" not in text


def test_the_dictionary_explains_every_column_and_figure(revised):
    entries = exported_rows(revised[0], "dictionary")
    assert [row for row in entries if not row["meaning"]] == []
    explained = {row["value"] for row in entries if (row["table"], row["column"]) == ("assistance", "metric")}
    assert {row["metric"] for row in table(revised[0], "assistance")} == explained - {""}


@pytest.mark.parametrize(("people", "is_warned"), [(["Ann"], True), (["Ann", "Bob"], False)])
def test_a_planned_comparison_with_one_clinician_says_so(read, people, is_warned):
    study, asked = picking(10)
    answers("net", asked, picks("nnnnyyyyyy"))
    group = factories.group(study)
    for who in people:
        group_answers(group, who, asked, picks("yyynnyyyyy"))
    lock_protocol(study, None, Protocol(comparisons=[{"first": "net", "second": group.name}]))

    [planned] = rows(report_of(study), "Planned comparisons")
    card = read(study).client.get(f"/studies/{study.slug}/results/").text.partition("Planned comparisons")[2]

    assert ("one clinician" in str(planned)) == is_warned
    assert ("One clinician</span>" in card.partition("</section>")[0]) == is_warned

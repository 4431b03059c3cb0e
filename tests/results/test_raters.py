"""Ratings, the judge against people, and agreement, from grades and reads in the database."""

from math import log

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import f_oneway
from sklearn import metrics

from annotations.reads.models import Reference
from evaluations.results.scoring.agreement import score_readers
from evaluations.results.scoring.judging import disagreements, validate
from evaluations.results.scoring.loading import load_evidence
from evaluations.results.scoring.ratings import preferences
from tests import factories
from tests.results.rated import JUDGE, Rated
from tests.results.studies import answers, items, one, reads, scores, table, template

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("error::RuntimeWarning")]


def test_the_contradiction_rate_counts_texts_that_deny_a_point_or_make_a_forbidden_claim():
    world = Rated(5, ["AF", "Fast", "-STEMI"])
    world.grade("Ann", world.answer("m", refusing=[4])[:4], verdicts=["xxn", "yyy", "yyx", "nnn"])
    assert scores(world.study)("contradiction_rate")["value"] == 0.5


def test_ratings_maximise_the_likelihood_of_blind_ranks_with_refusals_last():
    world, places = Rated(12), np.random.default_rng(1).integers(1, [3, 4, 5], (12, 3)).astype(float)
    for model, own in zip("abc", places.T, strict=True):
        responses = world.answer(model, refusing=[0, 1] if model == "a" else [])
        skipped = 2 * (model == "a")
        world.grade("Ann", responses[skipped:], rank=[int(place) for place in own[skipped:]])
        world.grade("Exposed", responses[2:], rank=1 if model == "c" else 2, blind=False)
    places[:2, 0] = 9
    wins = ((places[:, :, None] < places[:, None]) + 0.5 * (places[:, :, None] == places[:, None])).sum(axis=0)
    fit = minimize(lambda s: (wins * np.logaddexp(0, s - s[:, None])).sum() + 0.005 * s @ s, np.zeros(3), tol=1e-9)
    find = scores(world.study)
    rows = [find("rating", "report", model=model) for model in "abc"]
    assert [row["value"] for row in rows] == pytest.approx(1000 + 400 / log(10) * (fit.x - fit.x.mean()), abs=0.01)
    assert all(row["ci_low"] < row["value"] < row["ci_high"] and row["n_cases"] == 12 for row in rows)
    assert "ridge penalty of 0.01" in rows[0]["note"]


def test_more_graders_of_one_case_are_not_more_votes():
    world = Rated(2)
    for model, (first, second) in {"a": (1, 2), "b": (2, 1)}.items():
        responses = world.answer(model)
        world.grade("Ann", responses, rank=[first, second])
        world.grade("Bo", responses[:1], rank=first)
    assert scores(world.study)("rating", model="a")["value"] == pytest.approx(1000)


def test_a_model_that_came_late_is_not_rated_on_its_refusals_alone():
    world = Rated(8)
    for model, place in (("a", 1), ("b", 2)):
        world.grade("Ann", world.answer(model), rank=place)
    late = world.answer("late", refusing=range(4))
    assert {row["model"] for row in scores(world.study).rows if row["metric"] == "rating"} == {"a", "b"}
    world.grade("Ann", late[4:6], rank=1)
    # Two of its four texts beat b, so each of four refusals weighs a half.
    duels = preferences(load_evidence(world.study)).duels
    assert duels[("late", "clean"), ("b", "clean")] == (0.5, 4)


def test_models_that_were_never_ranked_together_are_ranked_apart():
    world = Rated(6)
    for model, grader, place in (("a", "Ann", 1), ("b", "Ann", 2), ("c", "Bo", 1), ("d", "Bo", 1)):
        world.grade(grader, world.answer(model), [20] * 3 + [90] * 3, rank=[1] * 2 + [place] * 4)
    found = preferences(load_evidence(world.study))
    assert [[each.entrant.model for each in group] for group in found.groups] == [["a", "b"], ["c", "d"]]
    assert (found.ties, found.both_poor) == pytest.approx((8 / 12, 5 / 12))
    assert scores(world.study)("rating", model="c")["note"].count("Comparable only among: c (clean), d (clean).")


def test_the_judge_is_paired_with_every_blind_grader_model_by_model():
    world, random, said = Rated(10, ["AF", "Fast", "LBBB"]), np.random.default_rng(2), {}
    for model, leniency in (("a", 0), ("b", 15)):
        responses, mark = world.answer(model), random.uniform(20, 80, 10)
        for by, shift in ((JUDGE, leniency), ("Ann", 2), ("Bo", -4)):
            said[model, by] = random.choice(list("yynx"), (10, 3))
            world.grade(by, responses, mark + shift, said[model, by].tolist())
        world.grade("Exposed", responses, [0] * 10, blind=False)
    checks = {(c.side, c.grader, c.entrant and c.entrant.model): c for c in validate(load_evidence(world.study))}

    def assert_matches(check, models, *pairs):
        sides = [np.ravel([said[m, pair[n]] == "y" for m in models for pair in pairs]) for n in (0, 1)]
        found = [check.figures[name].value for name in ("two_class_f1", "cohen_kappa")]
        assert found == pytest.approx([metrics.f1_score(*sides, average="macro"), metrics.cohen_kappa_score(*sides)])

    assert_matches(checks["judge", "", None], "ab", (JUDGE, "Ann"), (JUDGE, "Bo"))
    assert_matches(checks["judge", "", "b"], "b", (JUDGE, "Ann"), (JUDGE, "Bo"))
    assert_matches(checks["people", "", None], "ab", ("Ann", "Bo"), ("Bo", "Ann"))
    assert_matches(checks["grader", "Bo", None], "ab", ("Bo", "Ann"))
    shifts = [checks[key].figures["mark_bias"].value for key in (("judge", "", "a"), ("judge", "", "b"))]
    assert shifts == pytest.approx([1, 16])
    assert checks["judge", "", "a"].figures["mark_icc"].value > checks["judge", "", "b"].figures["mark_icc"].value
    assert (checks["judge", "", None].responses, checks["judge", "", None].cases) == (20, 10)
    assert "mark_bias" not in checks["people", "", None].figures
    row = one(table(world.study, "judge-agreement"), side="judge", model="b", metric="mark_bias")
    assert (row["judge"], row["value"]) == (JUDGE, pytest.approx(16))


def test_a_judge_that_cannot_be_measured_says_why():
    world = Rated(2)
    responses = world.answer("m")
    world.grade(JUDGE, responses, [50, 60])
    assert validate(load_evidence(world.study)) == []
    world.grade("Ann", responses)
    figures = validate(load_evidence(world.study))[0].figures
    assert figures["two_class_f1"] == figures["cohen_kappa"] == (None, None, "Undefined: the grades do not vary.")
    assert figures["mark_bias"] == (None, None, "Not given by both.")


def test_disagreements_are_those_with_every_grader_the_gravest_first():
    world = Rated(6, ["!AF", "Fast", "LBBB"])
    responses = world.answer("m")
    world.grade(JUDGE, responses, [50, 50, 90, 50, 75, 50], ["yyn", "yny", "yyy", "nyy", "yxy", "yyy"], harm=False)
    world.grade("Ann", responses, [50] * 6, ["yyy", "yyy", "yyy", "yyy", "yny", "yyy"], harm=[False] * 5 + [True])
    world.grade("Bo", responses[1:2], [50], ["yny"])
    found = disagreements(load_evidence(world.study))
    assert [each.response for each in found] == [responses[n].pk for n in (3, 5, 2, 0)]


def test_readers_who_take_turns_get_the_one_way_icc_and_a_reason_for_the_other():
    study = factories.study(
        template=template("{slug: rate, kind: number}", "{slug: axis, kind: choice, options: [a, b]}")
    )
    asked, rates = items(study, [None] * 6), np.array([[60, 62], [75, 71], [90, 95], [110, 108], [48, 50], [80, 80.0]])
    reads("Ann", asked, [{"rate": rate, "axis": "a"} for rate in rates[:, 0]])
    for name, rows in (("Bo", slice(0, 3)), ("Cy", slice(3, 6))):
        reads(name, asked[rows], [{"rate": rate, "axis": "a"} for rate in rates[rows, 1]])
    rows, f = table(study, "agreement"), f_oneway(*rates).statistic
    assert one(rows, metric="icc_one_way")["value"] == pytest.approx((f - 1) / (f + 1))
    assert one(rows, metric="bias", rater_b="Bo")["value"] == pytest.approx(-1)
    assert one(rows, metric="raw_agreement", rater_b="Cy")["value"] == 1
    assert [
        (row["value"], row["note"]) for row in (one(rows, metric=m, rater_a="") for m in ("icc", "fleiss_kappa"))
    ] == [
        (None, "Undefined: nothing was rated by them all."),
        (None, "Undefined: every answer is the same."),
    ]


def test_readers_are_scored_on_their_blind_reads_and_told_apart_by_their_hand_in_the_reference():
    study = factories.study(template=template("{slug: axis, kind: choice, options: [a, b]}"))
    asked = items(study, [{"axis": axis} for axis in "aabb"])
    answers("m", asked, [{"axis": axis} for axis in "abab"])
    reads("Ann", asked, [{"axis": axis} for axis in "aaba"], submitted_at=study.created_at)
    reads("Exposed", asked, [{"axis": axis} for axis in "aabb"], blind=False)
    Reference.objects.filter(item__in=asked[:3]).update(source="adjudicated")
    rows = [row for row in table(study, "reader-scores") if row["metric"] == "accuracy"]
    found = [(row["reader"], row["model"], row["value"], row["n_helped"]) for row in rows]
    assert found == [("Ann", "", 0.75, 3), ("", "m", 0.5, None)]


def test_a_label_that_one_reader_was_not_offered_still_counts_for_the_others():
    study = factories.study(template=template("{slug: findings, kind: labels, options: [AF, LBBB]}"))
    asked, none = items(study, [{"findings": ["AF"]}] * 2), [{"findings": []}] * 2
    reads("Ann", asked, none, unknown={"findings": ["AF"]})
    reads("Bob", asked, none)
    found = {
        each.entrant.model: each.value for each in score_readers(load_evidence(study)) if each.metric == "accuracy"
    }
    assert found == {"Ann": 1, "Bob": 0}

"""The statistics of graded answers, against other libraries and in simulation."""

from math import log

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from evaluations.stats.agreement import verdict_agreement
from evaluations.stats.bradley_terry import RIDGE, Wins, groups, ranks, ratings
from evaluations.stats.comparisons import Difference
from evaluations.stats.intervals import Interval
from evaluations.stats.prediction_powered import Powered
from evaluations.stats.samples import Sample
from tests.stats.test_formulas import PATIENT, N, drawn, for_many_seeds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:evaluations")


def graded(random, judged=400, sampled=40):
    """People's marks average 60. The judge gives 20 more to a poor answer and 5 more to a perfect one."""
    human = 100 * random.beta(3, 2, judged)
    judge = 20 + 0.85 * human + random.normal(0, 6, judged)
    human[sampled:] = np.nan
    return Powered(np.arange(judged), human, judge)


@for_many_seeds
def test_the_combined_mean_is_the_regression_estimator_of_a_two_phase_sample(seed):
    random = np.random.default_rng(seed)
    judge = random.normal(70, 15, 200)
    human = 0.5 * judge[:40] + random.normal(0, 4, 40)
    powered = Powered(np.arange(200), np.pad(human, (0, 160), constant_values=np.nan), judge)
    fit = sm.OLS(human, sm.add_constant(judge[:40])).fit()
    mean = fit.predict([1, judge.mean()])[0]
    error = np.sqrt(stats.tvar(human) / 200 + (1 / 40 - 1 / 200) * fit.ssr / 39)
    interval = powered.interval()
    assert (powered.value, powered.estimate(np.ones((200, 2))).value) == pytest.approx((mean, mean))
    assert (interval.low, interval.high) == pytest.approx(stats.t.interval(0.95, 39, mean, error))


@pytest.mark.parametrize(
    "judge",
    [lambda h: np.full(90, 0.1), lambda h: np.append(-h, np.ones(60)), lambda h: h**3],
    ids=["a constant judge", "a contrary judge", "every patient graded"],
)
def test_a_judge_that_adds_nothing_leaves_students_test_of_peoples_grades(judge):
    human = np.random.default_rng(1).normal(0.3, 1, 30)
    judged = judge(human)
    powered = Powered(np.arange(len(judged)), np.pad(human, (0, len(judged) - 30), constant_values=np.nan), judged)
    test, interval = stats.ttest_1samp(human, 0), powered.interval()
    _, p = Difference(powered.estimate(np.ones((len(judged), 1))), powered.patient).tested(30)
    assert (powered.value, p) == pytest.approx((human.mean(), test.pvalue))
    assert (interval.low, interval.high) == pytest.approx(test.confidence_interval())


def test_the_judge_never_weighs_more_than_one_and_a_half():
    judge = np.arange(60.0)
    assert Powered(np.arange(60), np.where(judge < 30, 3 * judge, np.nan), judge).value == pytest.approx(43.5 + 22.5)


def test_repeats_and_then_items_are_averaged_within_a_patient_whom_the_judge_has_graded():
    nan = np.nan
    cells = [[0, 10], [100, 30], [80, 50], [nan, 70], [40, nan]]
    powered = Powered.of(Sample.of([0, 0, 1, 2, 3], [0, 0, 0, 2, 3], cells))
    assert powered.patient.tolist() == [0, 2]
    assert [*powered.human, *powered.judge] == pytest.approx([65, nan, 35, 70], nan_ok=True)


def test_with_a_biased_judge_the_combined_interval_covers_the_truth_and_beats_peoples():
    random = np.random.default_rng(7)
    covered, judge_covered, widths = [], [], []
    for _ in range(2000):
        powered = graded(random)
        interval = powered.interval()
        covered.append(interval.low < 60 < interval.high)
        judge_covered.append(abs(powered.judge.mean() - 60) < 1.97 * powered.judge.std() / 20)
        widths.append((interval.high - interval.low) / (2 * 2.023 * powered.human[:40].std(ddof=1) / 40**0.5))
    assert 0.935 < np.mean(covered) < 0.965
    assert not any(judge_covered)
    assert max(widths) < 1
    assert np.mean(widths) < 0.5


def test_the_grades_that_a_width_is_said_to_need_give_about_that_width():
    widths = []
    for seed in range(100):
        more = graded(np.random.default_rng(seed), 4000).more_for(2.5)
        interval = graded(np.random.default_rng(seed), 4000, 40 + more).interval()
        widths.append(interval.high - interval.low)
    assert np.median(widths) == pytest.approx(2.5, rel=0.05)
    few = graded(np.random.default_rng(0), sampled=7)
    assert (few.more_for(50), few.more_for(few.narrowest), few.more_for(few.narrowest - 0.01)) == (3, 393, None)


@for_many_seeds
def test_agreement_on_verdicts_is_scikit_learns(seed):
    random, weights, rows = drawn(seed)
    first, second = random.random((2, N, 4)) < 0.7
    tables = np.stack([first & second, first & ~second, ~first & second, ~first & ~second], axis=1).sum(axis=2)
    figures = verdict_agreement(Sample.of(np.arange(N), PATIENT, tables), weights)
    pair = first[rows].ravel(), second[rows].ravel()
    assert [figures[name, None].value for name in ("two_class_f1", "cohen_kappa", "raw_agreement")] == pytest.approx(
        [metrics.f1_score(*pair, average="macro"), metrics.cohen_kappa_score(*pair), metrics.accuracy_score(*pair)]
    )


def wins_of(*rows):
    """Each row is a patient, a winner and a loser."""
    return Wins(*np.array(rows).T, np.ones(len(rows)))


@for_many_seeds
def test_ratings_are_a_penalised_logistic_regression(seed):
    random = np.random.default_rng(seed)
    pairs = np.array([(n, n + 1) for n in range(4)] + [random.permutation(5)[:2] for _ in range(40)])
    # The first player never loses.
    pairs = np.where(pairs[:, 1:] == 0, pairs[:, ::-1], pairs)
    wins = Wins(np.arange(44) // 2, *pairs.T, random.choice([0.5, 1], 44))
    weights = random.integers(1, 400, (22, 1)).astype(float)
    design, counts = np.eye(5)[wins.winner] - np.eye(5)[wins.loser], wins.share * weights[wins.patient, 0] / 2
    fit = LogisticRegression(C=1 / RIDGE, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    fit.fit(np.vstack([design, -design]), np.repeat([1, 0], 44), np.tile(counts, 2))
    found = [rating.value for rating in ratings(wins, range(5), weights)]
    assert found == pytest.approx(1000 + fit.coef_[0] * 400 / log(10), abs=0.01)


def test_ten_wins_to_one_are_400_points():
    first, second = ratings(wins_of((0, 0, 1), (1, 1, 0)), [0, 1], np.array([[10_000.0], [1000]]))
    assert (first.value, second.value) == pytest.approx((1200, 800), abs=0.01)


def test_players_are_rated_only_within_a_linked_group_and_in_draws_that_link_it():
    wins = wins_of((0, 0, 5), (1, 1, 2), (2, 4, 2))
    assert groups(wins, 6) == [[1, 2, 4], [0, 5]]
    rated = ratings(wins, [1, 2, 4], np.array([[1.0, 2], [1, 1], [1, 0]]))
    assert [rating.undefined.tolist() for rating in rated] == [[False, True]] * 3
    assert np.mean([rating.value for rating in rated]) == pytest.approx(1000)


def test_a_rank_counts_only_those_who_are_clearly_better():
    assert ranks([Interval(low, low + 10, "") for low in (20, 12, 5, -20)]) == [1, 1, 2, 4]

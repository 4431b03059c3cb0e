import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from evaluations.stats import means
from evaluations.stats.classification import classification
from evaluations.stats.comparisons import compare, compare_means, holm, mean_difference, signed_mean
from evaluations.stats.estimates import Estimate, average
from evaluations.stats.intervals import Intervals, clustered_wilson, wilson
from evaluations.stats.ranking import ranking
from evaluations.stats.resampling import bootstrap_weights
from evaluations.stats.samples import Sample, totals


def limits(interval):
    return pytest.approx((interval.low, interval.high))


def mean_of(sample, weights):
    return means.mean("x", sample, weights)["x", None]


def compared(statistic, first, second, patients):
    weights = bootstrap_weights([patients])
    drawn = Estimate(statistic(first, weights).draws - statistic(second, weights).draws)
    return compare(statistic, first, second, drawn, patients)


def independent(given, truth=0):
    each = np.arange(len(given))
    return Sample.of(each, each, given, truth)


@pytest.mark.parametrize("hits", [0, 1, 9, 20])
def test_with_one_answer_per_patient_both_wilson_intervals_are_statsmodels(hits):
    expected = proportion_confint(hits, 20, method="wilson")
    assert limits(wilson(hits / 20, 20)) == expected
    assert limits(clustered_wilson((np.arange(20) < hits) * 1.0, np.ones(20), 20)) == expected


@pytest.mark.parametrize(
    ("shares", "size"),
    [([1, 1, 0, 0, 0], 5), ([0.4] * 5, 5), ([0.4, 0.4, 0.4, 0.6, 0.2], 25), ([0.8, 0.4, 0.4, 0.4, 0], 15)],
    ids=["never under the patients", "no variance", "never over the responses", "between"],
)
def test_the_effective_size_lies_between_patients_and_responses(shares, size):
    assert limits(clustered_wilson(np.array(shares), np.ones(5), 25)) == proportion_confint(
        0.4 * size, size, 0.05, "wilson"
    )


def test_each_draw_keeps_the_size_of_every_stratum():
    weights = bootstrap_weights([3, 7])
    assert weights.shape == (10, 2001)
    assert (weights[:, 0] == 1).all()
    assert (set(weights[:3].sum(axis=0)), set(weights[3:].sum(axis=0))) == ({3}, {7})
    assert (weights == bootstrap_weights([3, 7])).all()


def test_copies_of_a_patients_answers_do_not_narrow_the_bootstrap_interval():
    values = np.random.default_rng(1).normal(50, 10, 200)
    copied = Sample.of(np.arange(1000), np.arange(1000) // 5, values.repeat(5))
    interval = mean_of(copied, bootstrap_weights([200])).interval(Intervals.CLUSTERED, 200)
    expected = stats.t.interval(0.95, 199, values.mean(), stats.sem(values))
    assert (interval.low, interval.high) == pytest.approx(expected, abs=0.12)


def test_a_mean_keeps_the_same_parts_in_every_draw():
    parts = [Estimate(np.array(draws)) for draws in ([1, np.nan, 0.8], [0, 0.2, 0.2], [np.nan, 1, 1])]
    mean = average(parts)
    assert mean.draws == pytest.approx([0.5, 0.6, 0.5])
    assert mean.undefined.tolist() == [False, True, False]


@pytest.mark.parametrize(("patients", "slack"), [(10, 1e-12), (40, 0.03)], ids=["exact", "random"])
def test_the_test_of_means_is_scipys_sign_flip(patients, slack):
    a, b = np.random.default_rng(3).integers(0, 10, (2, patients))
    found = compared(mean_of, independent(a), independent(b), patients)
    flipped = stats.permutation_test((a - b,), np.mean, permutation_type="samples", random_state=1)
    assert found.estimate.value == pytest.approx(flipped.statistic)
    assert found.p == pytest.approx(flipped.pvalue, abs=slack)


def test_for_f1_whole_patients_swap_and_it_is_computed_again():
    truth = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0])
    a, b = np.array([[1, 1, 1, 1, 0, 0, 0, 0, 1], [1, 0, 0, 0, 1, 1, 1, 0, 1]])

    def f1(said):
        return 2 * (said * truth).sum() / (said.sum() + truth.sum())

    def f1_of(sample, weights):
        return classification(sample, weights)["f1", 0]

    found = compared(f1_of, independent(a, truth), independent(b, truth), 9)
    assert found.p == pytest.approx(
        stats.permutation_test((a, b), lambda x, y: f1(x) - f1(y), permutation_type="samples").pvalue
    )


def test_holm_is_statsmodels():
    p = [0.04, 0.001, 0.03, 0.6, 0.03, 0.7]
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert holm([]) == []


@pytest.mark.parametrize(
    ("one", "other", "slack"), [((0, 7), (4, 10), 1e-12), ((0, 12), (8, 30), 0.03)], ids=["exact", "exact with random"]
)
def test_a_patient_swaps_in_all_tasks_at_once(one, other, slack):
    random, patients, parts = np.random.default_rng(5), other[1], []
    summed = np.zeros(patients)
    for own in (np.arange(*one), np.arange(*other)):
        a, b = random.integers(0, 10, (2, len(own)))
        parts.append(compared(mean_of, Sample.of(own, own, a), Sample.of(own, own, b), patients))
        summed[own] += (a - b) / len(own) / 2
    found = mean_difference(parts, patients)
    flipped = stats.permutation_test((summed,), np.sum, permutation_type="samples", random_state=1)
    assert (found.estimate.value, found.p) == (
        pytest.approx(flipped.statistic),
        pytest.approx(flipped.pvalue, abs=slack),
    )


def test_for_auroc_whole_patients_swap_and_it_is_computed_again():
    truth = np.array([1, 1, 1, 0, 0, 0, 0])
    a, b = np.array([[0.9, 0.8, 0.4, 0.4, 0.3, 0.1, 0.2], [0.3, 0.8, 0.1, 0.5, 0.3, 0.6, 0.1]])

    def gain(x, y):
        return (stats.rankdata(x) - stats.rankdata(y))[:3].sum() / 12

    found = compared(lambda *given: ranking(*given)["auroc", 0], independent(a, truth), independent(b, truth), 7)
    expected = stats.permutation_test((a, b), gain, permutation_type="samples")
    assert (found.estimate.value, found.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_the_bytes_of_a_large_study_give_what_floats_give():
    weights = bootstrap_weights([3100])[:, :400]
    values = np.random.default_rng(2).normal(300, 10, 3100)
    assert weights.dtype == np.uint8
    assert mean_of(independent(values), weights).draws == pytest.approx(values @ weights.astype(float) / 3100)


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_sums_under_weights_that_are_bytes_are_the_matrix_product(columns):
    random, patient = np.random.default_rng(0), np.arange(700)
    weights = random.integers(200, 256, (700, 2001), np.uint8)
    for cells in (random.normal(size=(700, columns)), random.integers(2, size=(700, columns)) * 1.0):
        assert totals(patient, cells, weights) == pytest.approx(cells.T @ weights.astype(float))


def test_the_short_way_to_test_two_means_swaps_as_the_general_one_does():
    random, item = np.random.default_rng(0), np.arange(90) // 2
    first, second = (Sample.of(item, item // 2, random.integers(5, size=90) / 3) for _ in range(2))
    general = compared(mean_of, first, second, 23)
    short = compare_means(signed_mean(first, 23), signed_mean(second, 23), general.estimate, general.patients)
    assert short.swapped == pytest.approx(general.swapped)
    assert short.p == general.p

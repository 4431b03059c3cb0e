"""Each formula against another library. A column of weights must equal the same patients written out that often."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import f_oneway, norm
from sklearn import metrics
from statsmodels.stats import inter_rater

from evaluations.stats import means
from evaluations.stats.agreement import cohen_kappa, one_way_icc, panel_kappas, two_way_icc
from evaluations.stats.classification import classification
from evaluations.stats.ranking import curve_points, ranking
from evaluations.stats.samples import Sample

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:evaluations", "ignore:::sklearn")
N = 24
PATIENT = np.arange(N) // 2


def for_many_seeds(test):
    return settings(derandomize=True, deadline=None, max_examples=12)(given(st.integers(0, 2**32))(test))


def drawn(seed):
    """A generator, one column of patient weights, and the rows that it stands for."""
    random = np.random.default_rng(seed)
    weights = random.integers(0, 4, N // 2)
    return random, weights[:, np.newaxis].astype(float), np.repeat(np.arange(N), weights[PATIENT])


def column(figures, metric, labels):
    return [figures[metric, label].draws[0] for label in range(labels)]


def repeated(table):
    """A sample with a row for each cell of a table of items by repeats."""
    repeats = table.shape[1]
    return Sample.of(np.repeat(np.arange(N), repeats), np.repeat(PATIENT, repeats), table.ravel())


@for_many_seeds
def test_classification_is_scikit_learns(seed):
    random, weights, rows = drawn(seed)
    said, truth = random.random((2, N, 3)) < [0.5, 0.2, 0.04]
    figures = classification(Sample.of(np.arange(N), PATIENT, said, truth), weights)
    said, truth = said[rows], truth[rows]
    ppv, sensitivity, f1, _ = metrics.precision_recall_fscore_support(truth, said, zero_division=np.nan)
    npv, specificity, _, _ = metrics.precision_recall_fscore_support(~truth, ~said, zero_division=np.nan)
    expected = {"ppv": ppv, "sensitivity": sensitivity, "f1": f1, "npv": npv, "specificity": specificity}
    for metric, values in (expected | {"balanced_accuracy": (sensitivity + specificity) / 2}).items():
        assert column(figures, metric, 3) == pytest.approx(values, nan_ok=True), metric
    assert figures["weighted_f1", None].value == pytest.approx(metrics.f1_score(truth, said, average="weighted"))
    assert figures["hamming_loss", None].value == pytest.approx(metrics.hamming_loss(truth, said))


@for_many_seeds
def test_areas_with_ties_are_scikit_learns(seed):
    random, weights, rows = drawn(seed)
    scores, truth = random.random(N).round(1), np.arange(N) % 2
    figures = ranking(Sample.of(np.arange(N), PATIENT, scores, truth), weights)
    assert figures["auroc", 0].value == pytest.approx(metrics.roc_auc_score(truth[rows], scores[rows]))
    assert figures["auprc", 0].value == pytest.approx(metrics.average_precision_score(truth[rows], scores[rows]))


@for_many_seeds
def test_cohens_kappa_is_scikit_learns(seed):
    random, weights, rows = drawn(seed)
    a, b = random.integers(0, 3, (2, N))
    kappa = cohen_kappa(Sample.of(np.arange(N), PATIENT, a, b), weights)["cohen_kappa", 0]
    assert kappa.value == pytest.approx(metrics.cohen_kappa_score(a[rows], b[rows]))


@for_many_seeds
def test_fleiss_kappa_is_statsmodels(seed):
    random, weights, rows = drawn(seed)
    table = random.integers(0, 3, (N, 4))
    kappa = panel_kappas(3, repeated(table), weights)["fleiss_kappa", 0]
    assert kappa.value == pytest.approx(inter_rater.fleiss_kappa(inter_rater.aggregate_raters(table[rows])[0]))


@for_many_seeds
def test_one_way_icc_follows_from_scipys_f_ratio(seed):
    random, weights, rows = drawn(seed)
    table = random.normal(70, 15, (N, 1)) + random.normal(0, 8, (N, 3))
    f = f_oneway(*table[rows]).statistic
    assert one_way_icc(repeated(table), weights)["icc", None].value == pytest.approx((f - 1) / (f + 2))


def test_both_iccs_give_shrout_and_fleiss_example():
    table = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    subjects, once = np.arange(6), np.ones((6, 1))
    long = Sample.of(subjects.repeat(4), subjects.repeat(4), table.ravel())
    assert one_way_icc(long, once)["icc", None].value == pytest.approx(0.17, abs=0.005)
    assert two_way_icc(Sample.of(subjects, subjects, table), once)["icc", None].value == pytest.approx(0.29, abs=0.005)


@for_many_seeds
def test_two_way_icc_of_a_draw_is_that_of_its_rows(seed):
    random, weights, rows = drawn(seed)
    table, each = random.normal(70, 15, (N, 1)) + random.normal([0, 5], 8, (N, 2)), np.arange(len(rows))
    written_out = two_way_icc(Sample.of(each, each, table[rows]), np.ones((len(rows), 1)))["icc", None]
    weighted = two_way_icc(Sample.of(np.arange(N), PATIENT, table), weights)["icc", None]
    assert weighted.value == pytest.approx(written_out.value)


def test_an_item_weighs_the_same_however_often_it_was_repeated():
    sample = Sample.of([0, 0, 0, 1, 1], [0, 0, 0, 1, 1], [1, 1, 1, 0, None])
    assert means.mean("x", sample, np.ones((2, 1)))["x", None].value == 0.5


def test_with_unequal_repeats_agreement_is_averaged_over_items_that_have_two():
    sample = Sample.of([0, 0, 1, 1, 1, 2], [0, 0, 1, 1, 1, 2], [0, 0, 0, 1, 1, 1])
    figures = panel_kappas(3, sample, np.ones((3, 1)))
    observed, shares = (1 + 1 / 3) / 2, np.array([2 / 3, 1 / 3])
    for metric, chance in (("fleiss_kappa", (shares**2).sum()), ("gwet_ac1", (shares * (1 - shares)).sum() / 2)):
        assert figures[metric, 0].value == pytest.approx((observed - chance) / (1 - chance))


def test_without_variation_kappa_icc_and_the_areas_are_undefined():
    once, each = np.ones((N, 1)), np.arange(N)
    assert panel_kappas(2, repeated(np.zeros((N, 3))), once)["fleiss_kappa", 0].value is None
    assert cohen_kappa(Sample.of(each, each, np.ones(N), np.ones(N)), once)["cohen_kappa", 0].value is None
    assert one_way_icc(repeated(np.full((N, 3), 72.1)), once)["icc", None].value is None
    assert two_way_icc(Sample.of(each, each, np.full((N, 2), 72.1)), once)["icc", None].value is None
    for truth in (0, 1):
        figures = ranking(Sample.of(each, each, each / N, truth), once)
        assert [figures[metric, 0].value for metric in ("auroc", "auprc", "prevalence")] == [None, None, truth]


@for_many_seeds
def test_areas_and_curves_of_repeats_are_the_means_of_each_ones(seed):
    random, truth = np.random.default_rng(seed), np.arange(N) % 3 == 0
    scores = (random.random((3, N)) + truth / 3 + np.arange(3)[:, np.newaxis]).round(1)
    each = np.tile(np.arange(N), 3)
    sample = Sample.of(each, each, scores.ravel(), np.tile(truth, 3), np.repeat([1, 2, 3], N))
    auroc, auprc = (
        np.mean([area(truth, row) for row in scores])
        for area in (metrics.roc_auc_score, metrics.average_precision_score)
    )
    figures = ranking(sample, np.ones((N, 1)))
    assert (figures["auroc", 0].value, figures["auprc", 0].value) == pytest.approx((auroc, auprc))
    roc, steps, prevalence = curve_points(sample, 0)
    recall, precision = np.transpose(steps)
    assert (roc[0], roc[-1]) == ((0, 0), (1, 1))
    assert (metrics.auc(*np.transpose(roc)), np.diff(recall) @ precision[1:]) == pytest.approx((auroc, auprc))
    assert prevalence == pytest.approx(truth.mean())


@for_many_seeds
def test_limits_of_agreement_of_a_draw_are_those_of_its_rows(seed):
    random, weights, rows = drawn(seed)
    errors = random.normal(1000, 3, N)
    found = means.limits_of_agreement(Sample.of(np.arange(N), PATIENT, errors), weights)
    expected = norm.interval(0.95, errors[rows].mean(), errors[rows].std(ddof=1))
    assert (found["lower_limit", None].value, found["upper_limit", None].value) == pytest.approx(expected)

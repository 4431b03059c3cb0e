"""Agreement among repeats or raters. Categories are numbered from 0. With no variation, kappa and ICC are undefined."""

from dataclasses import replace

import numpy as np

from evaluations.stats.estimates import Estimate, Figures, proportion
from evaluations.stats.intervals import CORRELATION, NOT_NEGATIVE, SHARE
from evaluations.stats.samples import Bools, Floats, Ints, Sample, patients_with, ratio, totals


def panel_kappas(offered: int, sample: Sample, weights: Floats) -> Figures:
    """Per column, (Pa - Pe)/(1 - Pe) over the items with two or more rows, Pa being their share of agreeing pairs.

    With category shares pₖ, Pe is Σpₖ² for Fleiss' kappa (1971) and Σpₖ(1 - pₖ)/(q - 1) for Gwet's AC1 (2008).
    The q categories are the `offered` ones, and any other that occurs.
    """
    categories = np.union1d(np.arange(offered), sample.given[sample.counted])
    patient, counts = sample.per_item((sample.given[:, np.newaxis] == categories[:, np.newaxis]).astype(float))
    counts *= counts.sum(axis=1, keepdims=True) > 1
    raters = counts.sum(axis=1, keepdims=True)
    agreeing = ratio((counts * (counts - 1)).sum(axis=1, keepdims=True), raters * (raters - 1))
    cells = np.nan_to_num(np.concatenate([raters > 0, agreeing, ratio(counts, raters)], axis=1))
    drawn = totals(patient, cells, weights)
    observed, shares = ratio(drawn[1], drawn[0]), ratio(drawn[2:], drawn[0])
    others = offered - 1 + counts[:, offered:].any(axis=0).sum(axis=0)[:, np.newaxis]
    chance = {
        "fleiss_kappa": (shares**2).sum(axis=0),
        "gwet_ac1": ratio((shares * (1 - shares)).sum(axis=0), others),
    }
    found = {metric: ratio(observed - expected, 1 - expected) for metric, expected in chance.items()}
    figures: Figures = {}
    for column, own in enumerate(np.moveaxis(counts, 2, 0)):
        patients = patients_with(patient, own.any(axis=1))
        figures["fleiss_kappa", column] = kappa(found["fleiss_kappa"][column], uncommon(patient, own))
        figures["gwet_ac1", column] = Estimate.of(found["gwet_ac1"][column], patients, CORRELATION)
        figures["raw_agreement", column] = Estimate.of(observed[column], patients, SHARE)
    return figures


def uncommon(patient: Ints, counts: Floats | Bools) -> int:
    """The patients with a rating outside the commonest category. `counts` has a column for each category."""
    if not counts.size:
        return 0
    return patients_with(patient, np.delete(counts, counts.sum(axis=0).argmax(), axis=1).any(axis=1))


def kappa(draws: Floats, positives: int) -> Estimate:
    """Kappa rests on the n `uncommon` patients, however many others there are. One more could move it by 1/n."""
    return replace(
        Estimate.of(draws, positives, CORRELATION, positives=positives), unseen=1 / max(positives, 1) ** 2, pools=False
    )


def cohen_kappa(sample: Sample, weights: Floats) -> Figures:
    """Per column, (Pa - Pe)/(1 - Pe) between `given` and `truth`, with Pe = Σaₖbₖ from their shares (Cohen, 1960)."""
    categories = np.union1d(sample.given[sample.counted], sample.truth[sample.counted])[:, np.newaxis]
    first, second = (
        (side[:, np.newaxis] == categories) & sample.counted[:, np.newaxis] for side in (sample.given, sample.truth)
    )
    a, b, both = totals(sample.patient, np.stack([first, second, first & second], axis=1).astype(float), weights)
    items = a.sum(axis=0)
    observed, expected = ratio(both.sum(axis=0), items), ratio((a * b).sum(axis=0), items**2)
    kappas = ratio(observed - expected, 1 - expected)
    return {
        ("cohen_kappa", n): kappa(draws, uncommon(sample.patient, first[..., n] * 1.0 + second[..., n]))
        for n, draws in enumerate(kappas)
    }


def one_way_icc(sample: Sample, weights: Floats) -> Figures:
    """ICC(1,1) = (MSB - MSW)/(MSB + (k - 1)MSW) (Shrout and Fleiss, 1979), over the items with two or more rows.

    With a items of unequal sizes nᵢ that add up to N, k is (N - Σnᵢ²/N)/(a - 1). The within-case SD is √MSW.
    """
    values = np.nan_to_num(_standardised(sample.given))
    patient, sums = sample.per_item(np.hstack([sample.counted, values, values**2]))
    repeated = sums[:, 0] > 1
    n, total, squares = sums[repeated].T
    cells = np.stack([np.ones_like(n), n, n**2, total, squares, total**2 / n], axis=1)
    items, n, n_squared, total, squares, item_squares = totals(patient[repeated], cells, weights)
    between = ratio(item_squares - ratio(total**2, n), items - 1)
    within = ratio(squares - item_squares, n - items)
    k = ratio(n - ratio(n_squared, n), items - 1)
    unit = np.ptp(sample.given[sample.counted]) if sample.counted.any() else 1
    patients = patients_with(patient, repeated)
    return {
        ("icc", None): _icc(ratio(between - within, between + (k - 1) * within), patients),
        ("within_case_sd", None): Estimate.of(
            np.sqrt(np.where(within < 1e-14, 0, within)) * unit, patients, NOT_NEGATIVE
        ),
    }


def two_way_icc(sample: Sample, weights: Floats) -> Figures:
    """ICC(2,1) = (MSR - MSE)/(MSR + (k - 1)MSE + k(MSC - MSE)/n), for absolute agreement (Shrout and Fleiss, 1979).

    The n rows are subjects and the k columns raters, each of whom has rated them all.
    """
    values, k = _standardised(sample.given), sample.given.shape[1]
    cells = np.column_stack([np.ones(len(values)), (values**2).sum(axis=1), values.sum(axis=1) ** 2 / k, values])
    drawn = totals(sample.patient, cells, weights)
    (n, squares, row_squares), by_rater = drawn[:3], drawn[3:]
    correction = ratio(by_rater.sum(axis=0) ** 2, n * k)
    of_raters = ratio((by_rater**2).sum(axis=0), n) - correction
    rows, columns = ratio(row_squares - correction, n - 1), of_raters / (k - 1)
    error = ratio(squares - row_squares - of_raters, (n - 1) * (k - 1))
    draws = ratio(rows - error, rows + (k - 1) * error + ratio(k * (columns - error), n))
    return {("icc", None): _icc(draws, patients_with(sample.patient, sample.used))}


def _icc(draws: Floats, patients: int) -> Estimate:
    return Estimate.of(draws, patients, (min(-1.0, float(draws[0])), 1.0))


def _standardised(values: Floats) -> Floats:
    """An ICC is the same in any unit, and this one keeps rounding errors from posing as variance."""
    given = values[~np.isnan(values)]
    standard: Floats = (values - given.min()) / (np.ptp(given) or 1) if len(given) else values
    return standard


def verdict_agreement(sample: Sample, weights: Floats) -> Figures:
    """Each row counts the points covered by both graders' verdicts, the first's only, the second's only, and neither's.

    Two-class F1 is the mean of the F1 for "covered" and for "not covered" (HealthBench, arXiv 2505.08775). Like
    Cohen's kappa, it is undefined when all verdicts are the same.
    """
    both, first, second, neither = totals(sample.patient, sample.given, weights)
    differ = first + second
    chance = (both + first) * (first + neither) + (both + second) * (second + neither)
    f1 = np.mean([ratio(2 * same, 2 * same + differ) for same in (both, neither)], axis=0)
    # Each row's verdicts of "covered" and of "not covered".
    positives = uncommon(sample.patient, sample.given @ np.array([[2, 0], [1, 1], [1, 1], [0, 2]]))
    patients = patients_with(sample.patient, sample.given.any(axis=1))
    return {
        ("two_class_f1", None): Estimate.of(f1, positives, SHARE, positives=positives),
        ("cohen_kappa", None): kappa(ratio(2 * (both * neither - first * second), chance), positives),
        ("raw_agreement", None): Estimate.of(ratio(both + neither, both + neither + differ), patients, SHARE),
    }


def raw_agreement(sample: Sample, weights: Floats) -> Figures:
    """Per column, the share of rows in which `given` and `truth` are the same."""
    same, rows = (sample.given == sample.truth).astype(float), sample.counted.astype(float)
    shares = ratio(*totals(sample.patient, np.stack([same, rows], axis=1), weights))
    return {
        ("raw_agreement", n): proportion(draws, sample.patient, same[:, n], rows[:, n], rows[:, n].sum())
        for n, draws in enumerate(shares)
    }

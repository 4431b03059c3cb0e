"""How well probabilities (`given`) rank the cases that have a label (`truth`) above those that do not."""

import numpy as np

from evaluations.stats.estimates import Estimate, Figures
from evaluations.stats.samples import Bools, Floats, Ints, Sample, ratio


def ranking(sample: Sample, weights: Floats) -> Figures:
    """Per label, both undefined unless it has positive and negative cases.

    AUROC is the chance that a positive case outranks a negative one, with half credit for a tie (Hanley and McNeil,
    1982). AUPRC is average precision, Σ(Rₙ - Rₙ₋₁)Pₙ over thresholds with no interpolation, as in scikit-learn.
    """
    figures: Figures = {}
    for label in range(sample.given.shape[1]):
        rows = sample.counted[:, label]
        figures["auroc", label], figures["auprc", label] = _areas(
            sample.given[rows, label],
            sample.truth[rows, label] == 1,
            sample.share[rows, label],
            sample.patient[rows],
            weights,
        )
    return figures


def _areas(scores: Floats, true: Bools, share: Floats, patient: Ints, weights: Floats) -> tuple[Estimate, Estimate]:
    from scipy.sparse import csr_array

    # The curves turn only at the scores of positive cases. Going down, step 2n lies above the nth and 2n + 1 is at it.
    thresholds = np.unique(-scores[true])
    step = np.searchsorted(thresholds, -scores, "left") + np.searchsorted(thresholds, -scores, "right")
    shape = (2 * len(thresholds) + 1, len(weights))
    positive, negative = (csr_array((share[of], (step[of], patient[of])), shape) @ weights for of in (true, ~true))
    found, false_at = positive[1::2], negative[1::2]
    true_so_far, false_so_far = found.cumsum(axis=0), negative.cumsum(axis=0)[1::2]
    positives, negatives = found.sum(axis=0), negative.sum(axis=0)
    auroc = ratio((found * (negatives - false_so_far + false_at / 2)).sum(axis=0), positives * negatives)
    auprc = ratio(np.nansum(found * ratio(true_so_far, true_so_far + false_so_far), axis=0), positives)
    return Estimate(auroc), Estimate(np.where(np.isnan(auroc), np.nan, auprc))


Points = list[tuple[float, float]]


def curve_points(sample: Sample, label: int) -> tuple[Points, Points, float] | None:
    """The corners of the ROC and precision-recall curves, and the prevalence. None unless both classes occur."""
    rows = sample.counted[:, label]
    true, share = sample.truth[rows, label] == 1, sample.share[rows, label]
    if true.all() or not true.any():
        return None
    step = np.unique(-sample.given[rows, label], return_inverse=True)[1]
    found, false = np.bincount(step, share * true), np.bincount(step, share * ~true)
    tp, fp = found.cumsum(), false.cumsum()
    recall, precision = tp / tp[-1], tp / (tp + fp)
    rises = found > 0
    corners = rises | np.append(rises[1:], True)
    roc = np.column_stack([fp / fp[-1], recall])[corners].tolist()
    steps = np.column_stack([recall, precision])[rises].tolist()
    return [(0, 0), *map(tuple, roc)], [(0, steps[0][1]), *map(tuple, steps)], float(precision[-1])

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

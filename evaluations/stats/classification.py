"""Figures of each label's two-by-two table. `given` and `truth` hold 0 or 1."""

import numpy as np

from evaluations.stats.estimates import Estimate, Figures, proportion
from evaluations.stats.samples import Floats, Sample, ratio, totals

_TP, _FP, _FN, _TN = range(4)
# Each is the first cell's share of the two.
_RATES = {"sensitivity": (_TP, _FN), "specificity": (_TN, _FP), "ppv": (_TP, _FP), "npv": (_TN, _FN)}


def classification(sample: Sample, weights: Floats) -> Figures:
    """The definitions are scikit-learn's, with an empty denominator undefined. An item's repeats share its weight.

    Per label: sensitivity TP/(TP + FN), specificity TN/(TN + FP), PPV TP/(TP + FP), NPV TN/(TN + FN), balanced
    accuracy (sensitivity + specificity)/2, and F1 2TP/(2TP + FP + FN). Over all labels: F1 weighted by TP + FN, and
    Hamming loss, the share of cells that are FP or FN.
    """
    said, denied, true = sample.given == 1, sample.given == 0, sample.truth == 1
    kinds = np.stack([said & true, said & ~true, denied & true, denied & ~true], axis=1)
    cells = kinds * sample.share[:, np.newaxis]
    responses = kinds.sum(axis=0)
    drawn = totals(sample.patient, cells, weights)

    figures: Figures = {}
    rates = {metric: ratio(drawn[hit], drawn[hit] + drawn[miss]) for metric, (hit, miss) in _RATES.items()}
    for metric, (hit, miss) in _RATES.items():
        for label, draws in enumerate(rates[metric]):
            hits, misses = cells[:, hit, label], cells[:, miss, label]
            counted = int(responses[hit, label] + responses[miss, label])
            figures[metric, label] = proportion(draws, sample.patient, hits, hits + misses, counted)
    tp, fp, fn, _ = drawn
    f1 = ratio(2 * tp, 2 * tp + fp + fn)
    for metric, labels in {"balanced_accuracy": (rates["sensitivity"] + rates["specificity"]) / 2, "f1": f1}.items():
        figures |= {(metric, label): Estimate(draws) for label, draws in enumerate(labels)}
    figures["weighted_f1", None] = Estimate(ratio(np.nansum(f1 * (tp + fn), axis=0), (tp + fn).sum(axis=0)))
    figures["hamming_loss", None] = Estimate(ratio((fp + fn).sum(axis=0), drawn.sum(axis=(0, 1))))
    return figures

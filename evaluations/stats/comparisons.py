"""Paired differences between two sets of answers to the same items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evaluations.stats.estimates import Estimate
from evaluations.stats.resampling import swaps
from evaluations.stats.samples import Floats, Ints, Sample

Statistic = Callable[[Sequence[Sample], Floats], Estimate]
"""One figure from several samples, such as the fields of a task."""


@dataclass(frozen=True)
class Difference:
    estimate: Estimate
    p: float | None


def compare(statistic: Statistic, first: Sequence[Sample], second: Sequence[Sample], weights: Floats) -> Difference:
    """First minus second, with both in the same bootstrap draws, and a two-sided permutation test (Fisher, 1935).

    Whole patients swap sides and the statistic is computed again. For a mean this flips the sign of each patient's
    summed difference. p is the share of patterns, the observed one included, with a difference at least as large.
    """
    one, other = statistic(first, weights), statistic(second, weights)
    estimate = Estimate(one.draws - other.draws)
    if estimate.value is None:
        return Difference(estimate, None)
    patients = np.unique(np.concatenate([sample.patient for sample in first]))
    both = [_side_by_side(a, b, patients) for a, b in zip(first, second, strict=True)]
    swapped = swaps(len(patients))
    sides = np.stack([1 - swapped, swapped], axis=1).reshape(2 * len(patients), -1)
    sizes = np.abs(statistic(both, sides).draws - statistic(both, 1 - sides).draws)
    return Difference(estimate, float(np.mean(sizes[~np.isnan(sizes)] >= sizes[0] - 1e-9)))


def holm(p_values: Sequence[float]) -> list[float]:
    """The ith smallest of m is multiplied by m - i + 1, and raised to those before it (Holm, 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


def _side_by_side(first: Sample, second: Sample, patients: Ints) -> Sample:
    """One sample in which the nth patient is 2n for the first side and 2n + 1 for the second, and items likewise."""
    side = np.repeat([0, 1], [len(first.item), len(second.item)])
    return Sample(
        2 * np.concatenate([first.item, second.item]) + side,
        2 * np.searchsorted(patients, np.concatenate([first.patient, second.patient])) + side,
        np.concatenate([first.given, second.given]),
        np.concatenate([first.truth, second.truth]),
    )

"""Paired differences between two sets of answers to the same items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from evaluations.stats.estimates import Estimate, average
from evaluations.stats.resampling import EXACT_UP_TO, every_swap, random_swaps
from evaluations.stats.samples import Floats, Ints, Sample, Weights, totals

Statistic = Callable[[Sample, Weights], Estimate]


@dataclass(frozen=True)
class Difference:
    estimate: Estimate
    p: float | None
    patients: Ints
    swapped: Floats | None = None
    """The difference under each pattern of swaps, if `p` is from a permutation test."""

    def times(self, factor: float) -> "Difference":
        swapped = None if self.swapped is None else self.swapped * factor
        return replace(self, estimate=self.estimate.times(factor), swapped=swapped)


def compare(statistic: Statistic, first: Sample, second: Sample, drawn: Estimate, population: int) -> Difference:
    """Adds a two-sided permutation test (Fisher, 1935) to `drawn`, which is first minus second in the same draws.

    Whole patients swap sides and the statistic is computed again. For a mean this flips the sign of each patient's
    summed difference. p is the share of patterns, the observed one included, with a difference at least as large.
    """
    patients = np.unique(first.patient)
    if drawn.value is None:
        return Difference(drawn, None, patients)
    patient = np.concatenate([first.patient, second.patient])
    if len(patients) <= EXACT_UP_TO:
        patient, swaps = np.searchsorted(patients, patient), every_swap(len(patients))
    else:
        swaps = random_swaps(population)
    is_first = np.arange(len(patient)) < len(first.patient)
    both = Sample(
        2 * np.concatenate([first.item, second.item]) + is_first,
        np.where(is_first, ~patient, patient),
        np.concatenate([first.given, second.given]),
        np.concatenate([first.truth, second.truth]),
        np.concatenate([first.repeat, second.repeat]),
    )
    swapped = statistic(both, swaps).draws - statistic(replace(both, patient=~both.patient), swaps).draws
    return Difference(drawn, _share_as_large(swapped), patients, swapped)


def signed_mean(sample: Sample, population: int) -> Floats:
    """The mean over items under each random pattern of swaps, with the values of the swapped patients negated."""
    cells = np.nan_to_num(sample.given) * sample.share
    [swapped] = totals(sample.patient, cells, random_swaps(population))
    return np.asarray((cells.sum() - 2 * swapped) / sample.share.sum())


def compare_means(first: Floats, second: Floats, drawn: Estimate, patients: Ints) -> Difference:
    """`compare` for two means of the same items, from each one's `signed_mean`, which can serve in many pairs."""
    return Difference(drawn, _share_as_large(first - second), patients, first - second)


def mean_difference(parts: Sequence[Difference], population: int) -> Difference:
    """Of the parts that are defined, with a patient swapping in all of them at once.

    If some part has no permutation test, p is from the normal distribution and the draws' standard error.
    """
    parts = [part for part in parts if part.estimate.value is not None]
    if len(parts) == 1:
        return parts[0]
    estimate = average([part.estimate for part in parts])
    patients = np.unique(np.concatenate([np.empty(0, np.intp), *(part.patients for part in parts)]))
    if estimate.value is None:
        return Difference(estimate, None, patients)
    aligned = []
    for part in parts:
        if part.swapped is None:
            error = float(np.nanstd(estimate.draws[1:], ddof=1))
            p = 2 * NormalDist().cdf(-abs(estimate.value) / error) if error > 1e-9 else None
            return Difference(estimate, p, patients)
        aligned.append(Estimate(part.swapped[_patterns(part.patients, patients, population)]))
    swapped = average(aligned).draws
    return Difference(estimate, _share_as_large(swapped), patients, swapped)


def _patterns(own: Ints, everyone: Ints, population: int) -> Ints | slice:
    """Where each pattern of swaps of everyone is found among the patterns of some of them."""
    if len(own) > EXACT_UP_TO:
        return slice(None)
    exact = len(everyone) <= EXACT_UP_TO
    bits = every_swap(len(everyone))[np.searchsorted(everyone, own)] if exact else random_swaps(population)[own]
    places: Ints = (1 << np.arange(len(own))) @ bits.astype(np.intp)
    return places


def _share_as_large(swapped: Floats) -> float:
    return float(np.mean(np.abs(swapped[~np.isnan(swapped)]) >= abs(swapped[0]) - 1e-9))


def holm(p_values: Sequence[float]) -> list[float]:
    """The ith smallest of m is multiplied by m - i + 1, and raised to those before it (Holm, 1979)."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]

"""95% intervals."""

from dataclasses import dataclass
from enum import StrEnum
from math import sqrt
from statistics import NormalDist

import numpy as np

from evaluations.stats.samples import Floats

FEW_PATIENTS = 30
TOO_FEW_PATIENTS = 5
Z = NormalDist().inv_cdf(0.975)


class Intervals(StrEnum):
    """Whether a patient's answers are one cluster, or each is taken as independent, as some papers do."""

    CLUSTERED = "clustered"
    POOLED = "pooled"


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    method: str


def wilson(p: float, n: float, method: str = "wilson_pooled") -> Interval:
    """(p + z²/2n ± z √(p(1 - p)/n + z²/4n²)) / (1 + z²/n), with no continuity correction (Wilson, 1927)."""
    centre, spread = p + Z**2 / (2 * n), Z * sqrt(p * (1 - p) / n + Z**2 / (4 * n**2))
    low, high = ((centre + sign * spread) / (1 + Z**2 / n) for sign in (-1, 1))
    return Interval(low if p > 0 else 0.0, high if p < 1 else 1.0, method)


def clustered_wilson(hits: Floats, trials: Floats, responses: float) -> Interval:
    """Wilson's interval at the effective size p(1 - p) / Var(p) (Kish, 1965), from each patient's hits and trials.

    Over m patients, Var(p) = m/(m - 1) Σ(hits - p trials)² / (Σ trials)². The size is held between the numbers of
    patients and of responses, and is the number of patients when that variance is zero.
    """
    p, patients = float(hits.sum() / trials.sum()), int(np.count_nonzero(trials))
    scatter = float(((hits - p * trials) ** 2).sum())
    size = float(patients)
    if scatter > 1e-18:
        variance = patients / (patients - 1) * scatter / float(trials.sum()) ** 2
        size = min(max(p * (1 - p) / variance, patients), responses)
    return wilson(p, size, "wilson_effective_n")


def pooled_t(mean: float, values: Floats) -> Interval | None:
    """mean ± t(n - 1) SD / √n (Student, 1908)."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    spread = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1)) / sqrt(len(values))
    return Interval(mean - spread, mean + spread, "t_pooled")


def percentiles(draws: Floats) -> Interval | None:
    """The 2.5th and 97.5th percentiles of the bootstrap draws that are defined (Efron, 1979).

    None if they are the same: patients who all give one value show nothing of how far the next might differ.
    """
    defined = draws[~np.isnan(draws)]
    if not len(defined):
        return None
    low, high = np.quantile(defined, (0.025, 0.975))
    return Interval(float(low), float(high), "cluster_bootstrap") if high - low > 1e-9 else None

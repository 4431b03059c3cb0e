"""A mean from a judge's grades of many patients, corrected by people's grades of a random few of them.

Angelopoulos and others, Prediction-Powered Inference (arXiv 2301.09633) and PPI++ (arXiv 2311.01453). Their variance
is for two separate samples. The one here is for n patients who are among the judge's N.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt
from typing import Self

import numpy as np

from evaluations.stats.estimates import Estimate, Figures
from evaluations.stats.intervals import TOO_FEW_PATIENTS, Interval, Intervals, wilson
from evaluations.stats.samples import Bools, Floats, Ints, Sample, ratio, sum_by, totals

FEWEST_GRADED = 30
METHOD = "prediction_powered_t"
_UNLIKELY = 3.5


@dataclass(frozen=True)
class Powered:
    """One value for each of the N patients that the judge has graded. `human` is NaN but for the n."""

    patient: Ints
    human: Floats
    judge: Floats

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """From a sample whose two columns are people's values and the judge's. A patient's is the mean of items."""
        sums, items = (
            sum_by(sample.patient, cells) for cells in (np.nan_to_num(sample.given) * sample.share, sample.share)
        )
        human, judge = ratio(sums, items).T
        judged = np.flatnonzero(~np.isnan(judge))
        return cls(judged, human[judged], judge[judged])

    @cached_property
    def sampled(self) -> Bools:
        return ~np.isnan(self.human)

    @property
    def graded(self) -> int:
        return int(self.sampled.sum())

    @property
    def judged(self) -> int:
        return len(self.judge)

    @cached_property
    def trust(self) -> float:
        """λ = Cov(H, J)/Var(J) on the n, held within 0 to 1. It is 0 if J is constant there."""
        (_, covariance), (_, variance) = np.cov(self.human[self.sampled], self.judge[self.sampled])
        return float(np.clip(covariance / variance, 0, 1)) if variance > 1e-18 else 0.0

    def draws(self, weights: Floats) -> Floats:
        """meanₙ(H) + λ(mean_N(J) - meanₙ(J)) under each column of the weights, with λ held as it is."""
        cells = np.column_stack([np.ones(self.judged), self.judge, self.sampled, np.nan_to_num(self._residuals)])
        judged, judge, graded, residuals = totals(self.patient, cells, weights)
        return ratio(residuals, graded) + self.trust * ratio(judge, judged)

    @property
    def value(self) -> float:
        return float(np.nanmean(self._residuals) + self.trust * self.judge.mean())

    @property
    def width(self) -> float:
        return 2 * float(self._half_widths(np.array([self.graded]))[0])

    def interval(self) -> Interval:
        return Interval(self.value - self.width / 2, self.value + self.width / 2, METHOD)

    @property
    def p(self) -> float | None:
        """Two-sided, against a mean of 0, from t(n - 1). None if people's values do not vary."""
        from scipy.special import stdtr

        error = sqrt(self._variances(np.array([self.graded]))[0])
        return float(2 * stdtr(self.graded - 1, -abs(self.value) / error)) if error > 1e-9 else None

    def estimate(self, weights: Floats, limits: tuple[float, float] = (-inf, inf)) -> Estimate:
        """Undefined with too few patients. Holding it within its scale can only bring it closer to the truth."""
        if self.graded < FEWEST_GRADED:
            return Estimate(np.full(weights.shape[1], np.nan))
        found = self.interval()
        if limits == (0, 1) and not self.varies:
            # No harm among 30 patients does not show that there is none.
            found = wilson(self.value, self.graded, "wilson_effective_n")
        low, high = np.clip([found.low, found.high], *limits).tolist()
        held = Interval(low, high, found.method) if high - low > 1e-9 else None
        return Estimate(self.draws(weights).clip(*limits), dict.fromkeys(Intervals, lambda: held))

    @property
    def looks_picked(self) -> bool:
        """Whether the judge's mean over the n is more than 3.5 standard errors from that of a random n of the N."""
        error = sqrt((1 / self.graded - 1 / self.judged) * self.judge.var(ddof=1))
        return bool(abs(self.judge[self.sampled].mean() - self.judge.mean()) > _UNLIKELY * error + 1e-9)

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.human[self.sampled]) > 1e-9)

    @property
    def can_plan(self) -> bool:
        return self.graded >= TOO_FEW_PATIENTS and self.varies

    @property
    def narrowest(self) -> float:
        """The interval's width once people have graded all N."""
        return 2 * float(self._half_widths(np.array([self.judged]))[0])

    def more_for(self, width: float) -> int | None:
        """How many more patients people must grade for an interval this wide, if the variances stay as they are.

        None if all N would not be enough.
        """
        sizes = np.arange(max(self.graded, FEWEST_GRADED), self.judged + 1)
        enough = sizes[2 * self._half_widths(sizes) <= width]
        return int(enough[0]) - self.graded if len(enough) else None

    @cached_property
    def _residuals(self) -> Floats:
        return self.human - self.trust * self.judge

    def _variances(self, sizes: Ints) -> Floats:
        """Var(H)/N + (1/n - 1/N) Var(H - λJ), for each n."""
        of_people, left = (float(np.nanvar(values, ddof=1)) for values in (self.human, self._residuals))
        return of_people / self.judged + (1 / sizes - 1 / self.judged) * left

    def _half_widths(self, sizes: Ints) -> Floats:
        from scipy.special import stdtrit

        widths: Floats = stdtrit(sizes - 1, 0.975) * np.sqrt(self._variances(sizes))
        return widths


def combined_mean(metric: str, limits: tuple[float, float], sample: Sample, weights: Floats) -> Figures:
    """The draws are there for means over fields and tasks. On its own the figure has Student's interval."""
    return {(metric, None): Powered.of(sample).estimate(weights, limits)}


def paired(first: Sample, second: Sample) -> Powered:
    """The first's values less the second's, item by item. Both samples hold the same items."""
    means = []
    for sample in (first, second):
        patient, sums = sample.per_item(np.stack([np.nan_to_num(sample.given), sample.counted], axis=1))
        means.append(ratio(sums[:, 0], sums[:, 1]))
    return Powered.of(Sample.of(np.arange(len(patient)), patient, means[0] - means[1]))

"""A figure together with its draws, and means of such figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from evaluations.stats.intervals import TOO_FEW_PATIENTS, Interval, Intervals, clustered_wilson, percentiles, wilson
from evaluations.stats.samples import Bools, Floats, Ints, Sample, per_patient


@dataclass(frozen=True)
class Estimate:
    draws: Floats
    """The figure under each column of the weights. The first column is the data as they are. NaN is undefined."""
    closed_forms: Mapping[Intervals, Callable[[], Interval | None]] = field(default_factory=dict)
    """Intervals that take the bootstrap's place."""
    patched: Bools | bool = False
    """For a mean, the draws in which one of its parts was undefined."""
    scale: float = 1

    @property
    def value(self) -> float | None:
        return None if np.isnan(self.draws[0]) else float(self.draws[0])

    @property
    def undefined(self) -> Bools:
        flags: Bools = np.isnan(self.draws) | self.patched
        return flags

    def times(self, factor: float) -> Self:
        return replace(self, draws=self.draws * factor, scale=self.scale * factor)

    def settled(self) -> Self:
        """With its closed forms worked out, so that it holds on to no sample and can be stored."""
        forms = self.closed_forms if self.value is not None else {}
        return replace(self, closed_forms={method: partial(_known, form()) for method, form in forms.items()})

    def interval(self, intervals: Intervals, patients: int) -> Interval | None:
        closed_form = self.closed_forms.get(intervals)
        pools = closed_form is not None and intervals == Intervals.POOLED
        if self.value is None or (patients < TOO_FEW_PATIENTS and not pools):
            return None
        if closed_form is None:
            return percentiles(self.draws[1:])
        found = closed_form()
        return found and replace(found, low=found.low * self.scale, high=found.high * self.scale)


def _known(interval: Interval | None) -> Interval | None:
    return interval


Figures = dict[tuple[str, int | None], Estimate]
"""By metric and by the sample's column, which is None for a figure of the whole sample."""

Formula = Callable[[Sample, Floats], Figures]
"""Takes a sample, and weights with a row per patient and a column per draw."""


def proportion(draws: Floats, patient: Ints, hits: Floats, trials: Floats, responses: float) -> Estimate:
    """An estimate with Wilson's intervals. `patient`, `hits` and `trials` have a row for each answer."""
    draws = draws.clip(0, 1)

    def clustered() -> Interval:
        by_patient = per_patient(patient, np.column_stack([hits, trials]))
        return clustered_wilson(by_patient[:, 0], by_patient[:, 1], responses)

    return Estimate(
        draws, {Intervals.CLUSTERED: clustered, Intervals.POOLED: lambda: wilson(float(draws[0]), responses)}
    )


def average(parts: Sequence[Estimate], sizes: Sequence[float] | None = None) -> Estimate:
    """The mean of the parts that are defined, draw by draw, so that its interval respects their correlation.

    A part that one draw leaves undefined, such as a label whose only case was not drawn, keeps its estimate there.
    Every draw is thus a mean of the same parts.
    """
    defined = [n for n, part in enumerate(parts) if part.value is not None]
    if not defined:
        return Estimate(np.array([np.nan]))
    if len(defined) == 1:
        return parts[defined[0]]
    draws = np.stack([parts[n].draws for n in defined])
    filled = np.where(np.isnan(draws), draws[:, :1], draws)
    return Estimate(
        np.average(filled, axis=0, weights=[sizes[n] for n in defined] if sizes else None),
        patched=np.logical_or.reduce([parts[n].undefined for n in defined]),
    )

"""The observations that a formula works on, and sums over them."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Sample:
    """One row per answer and one column per label. A cell of `given` that is NaN is left out.

    Rows with the same `item` are repeats, and `patient` is the row of the weights that applies to each.
    """

    item: Ints
    patient: Ints
    given: Floats
    truth: Floats

    @classmethod
    def of(cls, item: ArrayLike, patient: ArrayLike, given: ArrayLike, truth: ArrayLike = 0) -> "Sample":
        """A flat `given` or `truth` is one column. None stands for NaN, and a cell with no truth is left out."""
        cells, against = np.broadcast_arrays(_as_columns(given), _as_columns(truth))
        return cls(
            np.asarray(item, np.intp), np.asarray(patient, np.intp), np.where(np.isnan(against), np.nan, cells), against
        )

    def __getitem__(self, rows: Ints | Bools) -> "Sample":
        return Sample(self.item[rows], self.patient[rows], self.given[rows], self.truth[rows])

    @cached_property
    def counted(self) -> Bools:
        return ~np.isnan(self.given)

    @cached_property
    def used(self) -> Bools:
        """The rows with a cell that counts."""
        return np.asarray(self.counted.any(axis=1))

    @cached_property
    def item_index(self) -> Ints:
        """Each row's item, numbered from 0."""
        return np.unique(self.item, return_inverse=True)[1]

    @cached_property
    def share(self) -> Floats:
        """Each cell's part of its item, so that an item weighs 1 however often it was repeated."""
        repeats = sum_by(self.item_index, self.counted.astype(float))[self.item_index]
        return self.counted / np.maximum(repeats, 1)

    def per_item(self, cells: Floats) -> tuple[Ints, Floats]:
        """Each item's patient, and the sum of its cells."""
        first = np.unique(self.item, return_index=True)[1]
        return self.patient[first], sum_by(self.item_index, cells)


def sum_by(group: Ints, cells: Floats, groups: int = 0) -> Floats:
    """The sum of the rows in each group, for at least `groups` groups."""
    sums = np.zeros((max(groups, group.max(initial=-1) + 1), *cells.shape[1:]))
    order = np.argsort(group, kind="stable")
    present, starts = np.unique(group[order], return_index=True)
    sums[present] = np.add.reduceat(cells[order], starts)
    return sums


def totals(patient: Ints, cells: Floats, weights: Floats) -> Floats:
    """The sum of the rows in every draw, each row weighed by its patient. Draws are the result's last axis."""
    from scipy.sparse import csr_array

    # Most cells are zero. A sparse product also adds in a fixed order, on one thread, whatever the machine.
    sums = sum_by(patient, cells, len(weights)).reshape(len(weights), prod(cells.shape[1:]))
    drawn: Floats = csr_array(sums.T) @ weights
    return drawn.reshape(*cells.shape[1:], weights.shape[1])


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where the denominator is zero but for rounding."""
    quotient: Floats = numerator / np.where(np.abs(denominator) > 1e-11, denominator, np.nan)
    return quotient


def _as_columns(cells: ArrayLike) -> Floats:
    array = np.asarray(cells, float)
    return array[:, np.newaxis] if array.ndim == 1 else array

"""The patient weights behind intervals and tests. They are seeded, so the same data give the same result."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from evaluations.stats.samples import Floats

DRAWS = 2000
EXACT_UP_TO = 16
_BATCH = 100
_SEED = 20240229


def bootstrap_weights(strata: Sequence[int]) -> Floats:
    """How often each patient is drawn, with replacement and within strata of these sizes (Efron, 1979).

    The first column is all ones: the data as they are.
    """
    random = _generator()
    weights = np.ones((sum(strata), 1 + DRAWS))
    for size, end in zip(strata, accumulate(strata), strict=True):
        for first in range(1, 1 + DRAWS, _BATCH):
            drawn = random.randint(size, size=(size, _BATCH), dtype=np.int32) * _BATCH + np.arange(_BATCH)
            counts = np.bincount(drawn.ravel(), minlength=drawn.size)
            weights[end - size : end, first : first + _BATCH] = counts.reshape(drawn.shape)
    return weights


def swaps(patients: int) -> Floats:
    """1 where a patient's answers change sides: every pattern for a few patients, otherwise random ones.

    The first column swaps nobody.
    """
    if patients <= EXACT_UP_TO:
        return (np.arange(2**patients) >> np.arange(patients)[:, np.newaxis] & 1).astype(float)
    swapped = _generator().randint(2, size=(patients, 1 + DRAWS), dtype=np.uint8).astype(float)
    swapped[:, 0] = 0
    return swapped


def _generator() -> np.random.RandomState:
    # Unlike that of default_rng, this stream is promised to stay the same in every release of numpy.
    return np.random.RandomState(_SEED)

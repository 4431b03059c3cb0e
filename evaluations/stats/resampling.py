"""The patient weights behind intervals and tests. They are seeded, so the same data give the same result."""

from collections.abc import Sequence

import numpy as np

from evaluations.stats.samples import Floats

DRAWS = 2000
EXACT_UP_TO = 16
_SEED = 20240229


def bootstrap_weights(strata: Sequence[int]) -> Floats:
    """How often each patient is drawn, with replacement and within strata of these sizes (Efron, 1979).

    The first column is all ones: the data as they are.
    """
    random = _generator()
    weights = np.ones((1 + DRAWS, sum(strata)))
    start = 0
    for size in strata:
        for draw in weights[1:]:
            draw[start : start + size] = np.bincount(random.randint(size, size=size, dtype=np.int32), minlength=size)
        start += size
    return np.ascontiguousarray(weights.T)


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

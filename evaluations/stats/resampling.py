"""The patient weights behind intervals and tests. They are seeded, so the same data give the same result."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np

from evaluations.stats.samples import Weights

DRAWS = 2000
_BATCH = 100
_MOST_PATIENTS_AS_FLOATS = 3000
_SEED = 20240229


def bootstrap_weights(strata: Sequence[int]) -> Weights:
    """How often each patient is drawn, with replacement and within strata of these sizes (Efron, 1979).

    The first column is all ones: the data as they are.
    """
    return _drawn(tuple(strata))


@lru_cache(maxsize=1)
def _drawn(strata: tuple[int, ...]) -> Weights:
    # Unlike that of default_rng, this stream is promised to stay the same in every release of numpy.
    random = np.random.RandomState(_SEED)
    # Floats are quicker to multiply by, and bytes take an eighth of the memory.
    cell_type = float if sum(strata) <= _MOST_PATIENTS_AS_FLOATS else np.uint8
    weights: Weights = np.ones((sum(strata), 1 + DRAWS), cell_type)
    for size, end in zip(strata, accumulate(strata), strict=True):
        for first in range(1, 1 + DRAWS, _BATCH):
            drawn = random.randint(size, size=(size, _BATCH), dtype=np.int32) * _BATCH + np.arange(_BATCH)
            counts = np.bincount(drawn.ravel(), minlength=drawn.size)
            weights[end - size : end, first : first + _BATCH] = counts.reshape(drawn.shape)
    weights.flags.writeable = False
    return weights

"""The linear probe and zero-shot scoring, on arrays. No function here is given the test cases' labels.

Labels are a row per case and a column per label: 1, 0, or NaN where the outcome is unknown.
"""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluations.stats.samples import Floats, Ints

Features = NDArray[np.float32]

STRENGTHS = (0.01, 0.1, 1.0, 10.0)
"""The values of C that are tried, as in arXiv 2602.17531."""
DEFAULT_THRESHOLD = 0.5

_SOLVED_EXACTLY_UP_TO = 1_000_000
_MOST_THREADS = 4


class Labelled(NamedTuple):
    features: Features
    labels: Floats


@dataclass(frozen=True)
class Prediction:
    probabilities: Floats
    """A row per test case. The column of a label that could not be learned is NaN."""
    thresholds: Floats
    """NaN for a label of which the validation cases lack one outcome."""
    c: float | None = None


def draw(keys: Sequence[str], percent: float, seed: int) -> Ints:
    """The places of an unstratified share of the keys, rounded up.

    It depends on the keys alone, so every encoder learns from the same cases, and a smaller share lies in a larger one.
    """
    order = sorted(range(len(keys)), key=lambda n: hashlib.sha256(f"{seed}:{keys[n]}".encode()).digest())
    return np.sort(np.array(order[: math.ceil(round(len(keys) * percent / 100, 6))], np.intp))


def linear_probe(
    train: Labelled, validation: Labelled, test: Features, on_label: Callable[[], None] = lambda: None
) -> Prediction:
    """One L2 logistic regression per label, on features standardised by the training cases.

    All labels share the C with the lowest mean of their validation log losses. `on_label` reports progress.
    """
    from scipy.special import expit
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    count = train.labels.shape[1]
    probabilities, thresholds = np.full((len(test), count), np.nan), np.full(count, np.nan)
    learnable = [n for n in range(count) if _has_both_outcomes(train.labels[:, n])]
    if not learnable:
        return Prediction(probabilities, thresholds)
    precision = np.float64 if train.features.size <= _SOLVED_EXACTLY_UP_TO else np.float32
    scaler = StandardScaler(copy=False)
    features = scaler.fit_transform(train.features.astype(precision))
    fitted = []
    # Labels side by side are many times quicker than one label spread over BLAS's threads.
    with threadpool_limits(1):
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            for path in pool.map(lambda n: _path(features, train.labels[:, n]), learnable):
                fitted.append(path)
                on_label()
        finally:
            pool.shutdown(cancel_futures=True)
    paths = np.stack(fitted, axis=2)

    def logits(cases: Features, weights: Floats) -> Floats:
        found: Floats = scaler.transform(cases.astype(float)) @ weights[:-1] + weights[-1]
        return found

    truth = validation.labels[:, learnable]
    candidates = [logits(validation.features, weights) for weights in paths]
    best = int(np.argmin([_log_loss(candidate, truth) for candidate in candidates]))
    probabilities[:, learnable] = expit(logits(test, paths[best]))
    thresholds[learnable] = choose_thresholds(expit(candidates[best]), truth)
    return Prediction(probabilities, thresholds, STRENGTHS[best])


def zero_shot(descriptions: Features, validation: Labelled, test: Features) -> Prediction:
    """(1 + cosine) / 2 between each case and each label's description, which ranks cases as the cosine does."""
    directions = _unit(descriptions).T

    def scores(cases: Features) -> Floats:
        return ((1 + _unit(cases) @ directions) / 2).clip(0, 1)

    return Prediction(scores(test), choose_thresholds(scores(validation.features), validation.labels))


def random_descriptions(labels: Sequence[str], dimensions: int) -> Features:
    """What an untrained text encoder would give: for each label a fixed direction that means nothing."""
    seeds = [int.from_bytes(hashlib.sha256(label.encode()).digest()[:4]) for label in labels]
    return np.array([np.random.RandomState(seed).standard_normal(dimensions) for seed in seeds], np.float32)


def choose_thresholds(scores: Floats, labels: Floats) -> Floats:
    """For each label, the score from which saying yes gives the best F1. Of equals, the highest."""
    thresholds = np.full(labels.shape[1], np.nan)
    for n in range(labels.shape[1]):
        known = ~np.isnan(labels[:, n])
        if _has_both_outcomes(labels[known, n]):
            cuts, place = np.unique(-scores[known, n], return_inverse=True)
            found, said = np.bincount(place, labels[known, n]).cumsum(), np.bincount(place).cumsum()
            thresholds[n] = -cuts[np.argmax(2 * found / (said + found[-1]))]
    return thresholds


def _path(features: NDArray[np.floating], outcomes: Floats) -> Floats:
    """A row for each C: the weights, and last the intercept. Each fit starts from the one before."""
    from sklearn.linear_model import LogisticRegression

    known = ~np.isnan(outcomes)
    if not known.all():
        features, outcomes = features[known], outcomes[known]
    # Newton's method needs a third of the passes that L-BFGS does when features are correlated, as embeddings are.
    model = LogisticRegression(solver="newton-cg", tol=1e-8 if features.dtype == float else 1e-4, warm_start=True)
    fits = (model.set_params(C=c).fit(features, outcomes == 1) for c in STRENGTHS)
    return np.array([np.append(fit.coef_, fit.intercept_) for fit in fits], float)


def _log_loss(logits: Floats, labels: Floats) -> float:
    """The mean over labels of the mean over the cases whose outcome is known."""
    known = ~np.isnan(labels)
    losses = np.where(known, np.logaddexp(0, np.where(labels == 1, -logits, logits)), 0)
    return float(np.mean(losses.sum(axis=0) / np.maximum(known.sum(axis=0), 1)))


def _has_both_outcomes(outcomes: Floats) -> bool:
    return bool((outcomes == 1).any() and (outcomes == 0).any())


def _unit(vectors: Features) -> Floats:
    """A vector of zeros stays as it is, at right angles to everything."""
    lengths = np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    unit: Floats = vectors / np.where(lengths == 0, 1, lengths)
    return unit

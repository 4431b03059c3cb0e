"""Untrained, frozen convolutional networks in NumPy: the floor that a pretrained encoder has to clear.

Stored embeddings depend on every number here. A change needs another encoder name.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from annotations.ecg.recording import STANDARD_LEADS, Recording
from evaluations.encoders.numerics import Features

_PAGE = (512, 384)
_REGIONS = 4  # Each way: the usual page has four columns of leads, in three rows and a rhythm strip.
_HERTZ, _SECONDS = 250, 10

# Kernel, stride and channels of each layer.
_IMAGE_LAYERS = ((7, 4, 32), (3, 2, 32), (3, 2, 64), (3, 2, 128), (3, 2, 256))
_SIGNAL_LAYERS = ((15, 2, 64), (7, 2, 64), (7, 2, 128), (7, 2, 128), (7, 2, 256))


def encode_image(image: Image.Image) -> Features:
    """768 values: an early layer averaged over each of 16 regions, which keeps the leads apart, and the last layer."""
    ink = -np.asarray(image.convert("L").resize(_PAGE, Image.Resampling.BICUBIC), np.float32)
    maps = _forward(_standardised(ink)[..., np.newaxis], _IMAGE_LAYERS)
    height, width, channels = maps[1].shape
    regions = maps[1].reshape(_REGIONS, height // _REGIONS, _REGIONS, width // _REGIONS, channels)
    return np.concatenate([regions.mean(axis=(1, 3)).ravel(), maps[-1].mean(axis=(0, 1))])


def encode_signal(recording: Recording) -> Features:
    """768 values: the mean and the maximum over time of a middle layer and of the last."""
    maps = _forward(_standardised(_twelve_leads(recording)), _SIGNAL_LAYERS)
    return np.concatenate([pooled for each in (maps[2], maps[-1]) for pooled in (each.mean(axis=0), each.max(axis=0))])


def _twelve_leads(recording: Recording) -> Features:
    """The first ten seconds, by time and lead, about each lead's median. What was not recorded is zero."""
    from scipy.signal import resample_poly

    length = min(recording.n_samples, round(recording.rate_hz * _SECONDS))
    samples = np.zeros((length, len(STANDARD_LEADS)), np.float32)
    for column, name in enumerate(STANDARD_LEADS):
        if name in recording.leads and np.isfinite(lead := recording.leads[name][:length]).any():
            samples[:, column] = np.nan_to_num(lead - np.nanmedian(lead))
    ratio = Fraction(_HERTZ / recording.rate_hz).limit_denominator(1000)
    return np.asarray(resample_poly(samples, ratio.numerator, ratio.denominator), np.float32)


def _standardised(values: Features) -> Features:
    return np.asarray((values - values.mean()) / (values.std() or 1), np.float32)


def _forward(values: Features, layers: Sequence[tuple[int, int, int]]) -> list[Features]:
    """Each layer's output after its ReLU. Channels are the last axis."""
    axes = tuple(range(values.ndim - 1))
    maps = []
    for seed, (kernel, stride, channels) in enumerate(layers):
        padded = np.pad(values, [(kernel // 2, kernel // 2)] * len(axes) + [(0, 0)], mode="edge")
        windows = sliding_window_view(padded, (kernel,) * len(axes), axes)[(slice(None, None, stride),) * len(axes)]
        places = windows.shape[: len(axes)]
        patches = windows.reshape(np.prod(places), -1)
        values = np.maximum(patches @ _weights(seed, patches.shape[1], channels), 0).reshape(*places, channels)
        maps.append(values)
    return maps


@cache
def _weights(seed: int, inputs: int, outputs: int) -> Features:
    """He's initialisation. RandomState, unlike Generator, promises the same numbers in every version of NumPy."""
    return np.random.RandomState(seed).normal(0, np.sqrt(2 / inputs), (inputs, outputs)).astype(np.float32)

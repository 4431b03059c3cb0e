"""Telling a signal from other columns of numbers, where nothing names a lead."""

import numpy as np

from annotations.ecg.recording import Samples

MIN_SAMPLES = 100

_MIN_LEVELS = 8
_MIN_CORRELATION = 0.3


def look_like_waveforms(columns: list[Samples]) -> bool:
    """In a signal each value resembles the one before. In a table of cases it does not, or only rises, or is 0 or 1."""
    varying = [values for values in (column[np.isfinite(column)] for column in columns) if np.unique(values).size > 1]
    return 2 * sum(map(_is_waveform, varying)) > len(varying)


def _is_waveform(values: Samples) -> bool:
    steps = np.diff(values)
    if values.size < MIN_SAMPLES or np.unique(values).size < _MIN_LEVELS or steps.min() >= 0 or steps.max() <= 0:
        return False
    return bool(1 - steps.var() / (2 * values.var()) > _MIN_CORRELATION)

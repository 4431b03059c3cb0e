"""Tracings in bare arrays: one as samples × leads or leads × samples, or a stack of them, as in CODE's files."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotations.ecg import limits
from annotations.ecg.channels import Channel
from annotations.ecg.formats.contents import Contents
from annotations.ecg.recording import Samples

_MAX_LEADS = 20
_USUAL_LEAD_COUNTS = (8, 12, 15)
_SHORTEST_PADDING = 8  # A real signal can be zero in every lead for a sample or two.

_ID_NAMES = ("exam_id", "ecg_id", "record_id")
_RATE_NAMES = ("sampling_rate", "sample_rate", "sampling_frequency", "rate_hz", "fs")
_UNIT_NAMES = ("unit", "units")
_LEAD_NAMES = ("leads", "lead_names", "lead_order", "sig_name", "channels")

MIN_SAMPLES = 100

_MIN_LEVELS = 8
_MIN_CORRELATION = 0.3


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class ArrayFile(ABC):
    """A file of named arrays. What is learned of it is kept, but the file is open only while it is being read."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    @abstractmethod
    def arrays(self) -> dict[str, Array]: ...

    @abstractmethod
    def load(self, name: str, row: int | None = None) -> NDArray[Any]:
        """A whole array, or one row of a stack."""

    def attributes(self, name: str, keys: tuple[str, ...]) -> dict[str, Any]:
        """What the file notes about this array under these lower-case keys."""
        return {}

    @cached_property
    def parts(self) -> dict[str, int]:
        """Positions by row id, after the array's name if several hold tracings. A repeated id gets a number."""
        names, seen = [], Counter[str]()
        for array in self._tracings:
            prefix = array if len(self._tracings) > 1 else ""
            for row_id in self._row_ids(array):
                name = "/".join(filter(None, (prefix, row_id)))
                seen[name] += 1
                names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        return {name: index for index, name in enumerate(names)}

    def holds_tracings(self) -> bool:
        return bool(self._tracings)

    def read(self, index: int) -> Contents:
        name, row = self._places[index]
        leads = _without_padding(self._leads(name, row))
        labels, unit, rate_hz = self._descriptions[name]
        if len(labels) != len(leads):
            labels = [""] * len(leads)
        return Contents([Channel(label, lead, unit, rate_hz) for label, lead in zip(labels, leads, strict=True)])

    @cached_property
    def _tracings(self) -> dict[str, int | None]:
        """The arrays that hold tracings, each with its number of rows if it is a stack."""
        found = {
            name: array.shape[0] if len(array.shape) == 3 else None
            for name, array in self.arrays.items()
            if self._is_signal(name, array)
        }
        limits.check_tracings(sum(rows or 1 for rows in found.values()))
        # Beside a stack, a matrix is its labels or features.
        return {name: rows for name, rows in found.items() if rows} or found

    @cached_property
    def _places(self) -> list[tuple[str, int | None]]:
        return [(name, row) for name, rows in self._tracings.items() for row in (range(rows) if rows else [None])]

    @cached_property
    def _descriptions(self) -> dict[str, tuple[list[str], str, float | None]]:
        """Lead names, unit and rate, as far as the file states them."""
        descriptions = {}
        for name in self._tracings:
            attributes = self.attributes(name, _LEAD_NAMES + _UNIT_NAMES + _RATE_NAMES)
            labels, units, rates = (
                self._beside(name, keys, attributes, _MAX_LEADS) for keys in (_LEAD_NAMES, _UNIT_NAMES, _RATE_NAMES)
            )
            descriptions[name] = (
                labels[0].replace(",", " ").split() if len(labels) == 1 else labels,
                units[0] if len(set(units)) == 1 else "",
                float(rates[0]) if len(set(rates)) == 1 else None,
            )
        return descriptions

    def _is_signal(self, name: str, array: Array) -> bool:
        if array.dtype.kind not in "iuf" or len(array.shape) not in (2, 3) or 0 in array.shape:
            return False
        n_leads, n_samples = sorted(array.shape[-2:])
        if n_leads > _MAX_LEADS or n_samples < MIN_SAMPLES:
            return False
        limits.check_signal(n_leads, n_samples)
        if len(array.shape) == 3 or n_leads in _USUAL_LEAD_COUNTS:
            return True
        return look_like_waveforms(list(self._leads(name, None)))

    def _leads(self, name: str, row: int | None) -> Samples:
        matrix = self.load(name, row).astype(np.float64)
        return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix

    def _row_ids(self, name: str) -> list[str]:
        rows = self._tracings[name]
        if rows is None:
            return [""]
        ids = self._beside(name, _ID_NAMES, {}, rows)
        return ids if len(ids) == rows else [str(row) for row in range(rows)]

    def _beside(self, name: str, keys: tuple[str, ...], attributes: dict[str, Any], most: int) -> list[str]:
        """The values of the first attribute, or short array in the same group, that has one of these names."""
        group = name[: name.rfind("/") + 1]
        for key in keys:
            if key in attributes:
                return _texts(attributes[key])
            array = self.arrays.get(group + key)
            if array and np.prod(array.shape, dtype=float) <= most and array.dtype.itemsize <= 1024:
                return _texts(self.load(group + key))
        return []


def _texts(values: Any) -> list[str]:
    return [
        value.decode(errors="replace") if isinstance(value, bytes) else str(value).removesuffix(".0")
        for value in np.ravel(values).tolist()
    ]


def _without_padding(leads: Samples) -> Samples:
    """Tracings of different lengths are padded to one shape with zeros, or NaN, at either end."""
    live = np.flatnonzero((np.abs(leads) > 0).any(axis=0))
    if not live.size:
        return leads
    start, end, total = live[0], live[-1] + 1, leads.shape[1]
    return leads[:, start if start >= _SHORTEST_PADDING else 0 : end if total - end >= _SHORTEST_PADDING else total]


def look_like_waveforms(columns: list[Samples]) -> bool:
    """In a signal each value resembles the one before. In a table of cases it does not, or only rises, or is 0 or 1."""
    varying = [values for values in (column[np.isfinite(column)] for column in columns) if np.unique(values).size > 1]
    return 2 * sum(map(_is_waveform, varying)) > len(varying)


def _is_waveform(values: Samples) -> bool:
    steps = np.diff(values)
    if values.size < MIN_SAMPLES or np.unique(values).size < _MIN_LEVELS or steps.min() >= 0 or steps.max() <= 0:
        return False
    return bool(1 - steps.var() / (2 * values.var()) > _MIN_CORRELATION)

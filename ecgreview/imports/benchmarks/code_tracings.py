"""CODE's HDF5 files, which state neither rate, unit nor lead order, and whose descriptions disagree on the last two."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from annotations.ecg import files
from annotations.ecg.recording import STANDARD_LEADS, Recording
from annotations.errors import Refusal
from ecgreview.imports.entries import Upload

SUFFIXES = (".hdf5", ".h5")

_RATE_HZ = 400
_UNIT = "mV"
_OTHER_ORDER = ("I", "II", "III", "aVL", "aVF", "aVR", *STANDARD_LEADS[6:])
_TRACINGS_CHECKED = 15


class Tracings:
    def __init__(self, upload: Upload, name: str) -> None:
        self._upload = upload
        self._path = upload.path(name)
        self.name = name
        self.parts = files.parts(self._path)
        given = upload.options.hints
        self._assumed = files.Hints(given.rate_hz or _RATE_HZ, given.unit or _UNIT, given.lead_order or STANDARD_LEADS)
        if not given.unit:
            upload.warn(
                "CODE's values were taken as mV. Its description also calls them 0.1mV: if the tracings look ten "
                "times too tall, give that as the unit."
            )

    def read(self, part: str) -> files.Tracing:
        return files.read(self._path, self._hints, part)

    @cached_property
    def _hints(self) -> files.Hints:
        if self._upload.options.hints.lead_order:
            return self._assumed
        votes = Counter[tuple[str, ...]]()
        for part in islice(self.parts, _TRACINGS_CHECKED):
            with suppress(Refusal):
                recording = files.read(self._path, self._assumed, part).content
                if isinstance(recording, Recording):
                    votes[_likelier_order(recording)] += 1
        if votes[_OTHER_ORDER] <= votes[STANDARD_LEADS]:
            return self._assumed
        self._upload.warn(f"{self.name} was read in the order aVL, aVF, aVR, because only then is aVR = -(I + II)/2.")
        return replace(self._assumed, lead_order=_OTHER_ORDER)


def _likelier_order(recording: Recording) -> tuple[str, ...]:
    """Given a recording read in the standard order, the order that puts aVR where -(I + II)/2 is."""
    leads = recording.leads
    avr = -(leads["I"] + leads["II"]) / 2
    return min(
        (STANDARD_LEADS, _OTHER_ORDER),
        key=lambda order: float(np.nanstd(leads[STANDARD_LEADS[order.index("aVR")]] - avr)),
    )

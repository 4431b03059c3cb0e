"""An ECG signal in physical units, and the one format it is stored and served in."""

import json
import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STANDARD_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")

Samples = NDArray[np.float64]

_PREFIX = struct.Struct("<4sI")
_MAGIC = b"ECG1"
_GAP = -32768
_FINEST_STEP_MV = 0.001


@dataclass(frozen=True, eq=False)
class Recording:
    """Leads of equal length in mV, under standard names and in standard order. NaN marks a gap."""

    rate_hz: float
    leads: dict[str, Samples]

    @property
    def n_samples(self) -> int:
        return len(next(iter(self.leads.values())))

    @property
    def seconds(self) -> float:
        return self.n_samples / self.rate_hz

    def to_bytes(self) -> bytes:
        """Magic, header length, a JSON header, then each lead as little-endian int16.

        A step is 1 µV unless the signal exceeds 32 mV. Equal signals give equal bytes, so the bytes can be hashed.
        `static/js/viewer/signal.js` reads the same format.
        """
        matrix = np.stack(list(self.leads.values()))
        gaps = ~np.isfinite(matrix)
        matrix[gaps] = 0
        step = max(_FINEST_STEP_MV, float(np.abs(matrix).max()) / 32767)
        # Rounding twice keeps float noise from deciding which way an exact half step falls.
        counts = np.rint(np.round(matrix / step, 6)).astype("<i2")
        counts[gaps] = _GAP
        header = json.dumps({"rate_hz": float(self.rate_hz), "step_mv": step, "leads": list(self.leads)}).encode()
        header += b" " * (len(header) % 2)  # Browsers read int16 only at even offsets.
        return _PREFIX.pack(_MAGIC, len(header)) + header + counts.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Recording":
        magic, length = _PREFIX.unpack_from(data)
        if magic != _MAGIC:
            raise ValueError("not a stored recording")
        header = json.loads(data[_PREFIX.size : _PREFIX.size + length])
        counts = np.frombuffer(data, "<i2", offset=_PREFIX.size + length).reshape(len(header["leads"]), -1)
        matrix = np.where(counts == _GAP, np.nan, counts * header["step_mv"])
        return cls(header["rate_hz"], dict(zip(header["leads"], matrix, strict=True)))

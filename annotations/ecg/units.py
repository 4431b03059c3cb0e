"""The units that files state voltages in."""

import numpy as np

from annotations.ecg.recording import Samples

MILLIVOLTS = {"mV": 1.0, "uV": 0.001, "V": 1000.0, "0.1mV": 0.1, "nV": 1e-6}

_SPELLINGS = {unit.lower(): unit for unit in MILLIVOLTS} | {
    "millivolt": "mV",
    "microvolt": "uV",
    "nanovolt": "nV",
    "volt": "V",
    "μv": "uV",
    "âμv": "uV",  # UTF-8 in a field that is meant to be Latin-1.
    "mcv": "uV",
}

# The span of a typical lead. The range is far narrower than the step between units, so at most one unit fits.
_USUAL_SPAN_MV = (0.3, 5.0)


def unit_named(text: str) -> str | None:
    """The key of `MILLIVOLTS` that this text spells, or None if it is no unit of voltage."""
    return _SPELLINGS.get("".join(text.split()).casefold().removesuffix("s"))


def span(values: Samples) -> float:
    """Peak to peak, ignoring gaps. It is 0 when there is nothing but gaps."""
    distance = float(np.fmax.reduce(values) - np.fmin.reduce(values))
    return 0.0 if np.isnan(distance) else distance


def only_plausible_unit(leads: list[Samples]) -> str | None:
    """The unit in which these values have the size of an ECG, if there is one."""
    spans = [distance for distance in map(span, leads) if distance]
    typical = float(np.median(spans)) if spans else 0.0
    low, high = _USUAL_SPAN_MV
    return next((unit for unit in ("mV", "uV", "V") if low <= typical * MILLIVOLTS[unit] <= high), None)

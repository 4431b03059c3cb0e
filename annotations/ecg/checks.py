"""Signs that a recording was badly taken, or exported with the wrong scale or lead names."""

from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from annotations.ecg.leads import LIMB_LEADS, limb_lead_from
from annotations.ecg.recording import STANDARD_LEADS, Recording, Samples
from annotations.ecg.units import span

_FLAT_MV = 0.02
_LOWEST_TYPICAL_SPAN_MV = 0.2
_HIGHEST_TYPICAL_SPAN_MV = 8
_HIGHEST_SPAN_MV = 20
_SHORTEST_SECONDS = 2
# Devices round and filter each lead on its own, so the sums are never exact.
_LIMB_TOLERANCE_MV = 0.015
_LIMB_TOLERANCE_SHARE = 0.2


def warnings_about(recording: Recording) -> list[str]:
    leads = recording.leads
    spans = {name: span(values) for name, values in leads.items()}
    findings = {
        "Missing": [name for name in STANDARD_LEADS if name not in leads],
        "Flat": [name for name in leads if spans[name] < _FLAT_MV],
        "Gaps in": [name for name in leads if np.isnan(leads[name]).any()],
    }
    warnings = [f"{finding} {_listed(names)}." for finding, names in findings.items() if names]
    warnings += _amplitude_warnings(spans)
    if wrong := _limb_leads_that_do_not_add_up(leads):
        warnings.append(
            f"The limb leads do not add up: I and II do not give {_listed(wrong)}. Check the lead order and gains."
        )
    if recording.seconds < _SHORTEST_SECONDS:
        warnings.append(f"The recording lasts only {recording.seconds:.2g} s. Check the sampling rate.")
    return warnings


def _listed(names: Sequence[str]) -> str:
    return f"lead{'s' if len(names) > 1 else ''} {', '.join(names)}"


def _amplitude_warnings(spans: dict[str, float]) -> Iterator[str]:
    typical = median([distance for distance in spans.values() if distance] or [0])
    if not _LOWEST_TYPICAL_SPAN_MV <= typical <= _HIGHEST_TYPICAL_SPAN_MV:
        yield f"Implausible amplitude: a typical lead spans {typical:.3g} mV. Check the unit."
    elif huge := [name for name, distance in spans.items() if distance > _HIGHEST_SPAN_MV]:
        yield f"Implausible amplitude: more than {_HIGHEST_SPAN_MV} mV in {_listed(huge)}."


def _limb_leads_that_do_not_add_up(leads: dict[str, Samples]) -> list[str]:
    if "I" not in leads or "II" not in leads:
        return []
    size = max(_spread(leads["I"]), _spread(leads["II"]))
    tolerance = max(_LIMB_TOLERANCE_MV, _LIMB_TOLERANCE_SHARE * size)
    return [
        name
        for name in list(LIMB_LEADS)[2:]
        if name in leads and _spread(leads[name] - limb_lead_from(leads, ("I", "II"), name)) > tolerance
    ]


def _spread(values: Samples) -> float:
    """The standard deviation, which a lead's constant offset does not affect."""
    present = values[~np.isnan(values)]
    return float(present.std()) if present.size else 0.0

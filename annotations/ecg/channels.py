"""From the channels that a file holds to a recording: lead names, millivolts and one time axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from annotations.ecg import limits
from annotations.ecg.leads import completed, leads_named
from annotations.ecg.recording import Recording, Samples
from annotations.ecg.units import MILLIVOLTS, only_plausible_unit, span, unit_named
from annotations.errors import Refusal

SKIP = "-"

_HINT_TITLES = {"rate_hz": "sampling rate", "unit": "unit (mV or uV)", "lead_order": "lead order"}


@dataclass(frozen=True)
class Hints:
    """What a person knows about files that do not say it themselves. In `lead_order`, `-` skips a channel."""

    rate_hz: float | None = None
    unit: str | None = None
    lead_order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.rate_hz is not None:
            limits.check_rate(self.rate_hz)
        if self.unit is not None and not unit_named(self.unit):
            raise Refusal(f"“{self.unit}” is not a unit of voltage; use mV, uV, V or 0.1mV.")
        if self.lead_order is not None:
            labels = [label for label in self.lead_order if label != SKIP]
            names = leads_named(labels)
            if None in names:
                raise Refusal(f"“{labels[names.index(None)]}” is not a lead; use names such as I, aVR and V1.")
            if not names or len(set(names)) < len(names):
                raise Refusal("The lead order must name each lead once.")


class MissingHints(Refusal):
    """The file can be read once these fields of `Hints` are given."""

    def __init__(self, missing: tuple[str, ...], n_channels: int = 0) -> None:
        *others, last = (_HINT_TITLES[name] for name in missing)
        wanted = f"{', '.join(others)} and {last}" if others else last
        super().__init__(f"The file does not state its {wanted}; give {'them' if others else 'it'} and try again.")
        self.missing = missing
        self.n_channels = n_channels


@dataclass(frozen=True, eq=False)
class Channel:
    """One signal as a file gives it. An empty label or unit, or no rate, means that the file does not say."""

    label: str
    values: Samples
    unit: str = ""
    rate_hz: float | None = None
    start_s: float = 0


def assemble(channels: Sequence[Channel], hints: Hints) -> tuple[Recording, list[str]]:
    """The recording, and warnings about whatever was assumed, overruled or left out on the way."""
    if not any(channel.values.size for channel in channels):
        raise Refusal("The file holds no ECG samples; export the ECG again with its waveforms.")
    warnings: list[str] = []
    names = _lead_names(channels, hints, warnings)
    leads = _leads(channels, names, warnings) if any(names) else list(channels)
    if not any(span(lead.values) for lead in leads if lead.values.size):
        raise Refusal("Every lead is flat or empty, so there is no ECG to read; export or record it again.")
    leads = [replace(lead, rate_hz=lead.rate_hz or hints.rate_hz) for lead in leads]
    scales = _scales(leads, hints, warnings)
    known = {"rate_hz": all(lead.rate_hz for lead in leads), "unit": scales, "lead_order": any(names)}
    if missing := tuple(name for name, present in known.items() if not present):
        raise MissingHints(missing, len(channels))

    rate_hz, rows = _on_one_time_axis(leads, warnings)
    if hints.rate_hz and not math.isclose(hints.rate_hz, rate_hz, rel_tol=1e-4):
        warnings.append(f"The file's own rate of {rate_hz:g} Hz was used, not the {hints.rate_hz:g} Hz given.")
    millivolts = {lead.label: row * scale for lead, row, scale in zip(leads, rows, scales, strict=True)}
    return Recording(rate_hz, completed(millivolts)), warnings


def _lead_names(channels: Sequence[Channel], hints: Hints, warnings: list[str]) -> list[str | None]:
    own = leads_named([channel.label for channel in channels])
    if hints.lead_order is None:
        return own
    given = leads_named(hints.lead_order)
    if len(given) == len(own) and all(name in (None, hint) for name, hint in zip(own, given, strict=True)):
        return given
    if any(own):
        warnings.append("The file's own lead names were used, not the lead order given.")
        return own
    raise Refusal(
        f"The file has {len(own)} channels but the lead order names {len(given)}; "
        f"name each channel, with {SKIP} for one to leave out."
    )


def _leads(channels: Sequence[Channel], names: list[str | None], warnings: list[str]) -> list[Channel]:
    """One channel for each lead, labelled with its name. Of two for one lead, the longer is the rhythm strip."""
    leads: dict[str, Channel] = {}
    ignored, repeated = [], []
    for number, (channel, name) in enumerate(zip(channels, names, strict=True), start=1):
        if name is None:
            ignored.append(channel.label.strip()[:30] or f"channel {number}")
            continue
        if name in leads:
            repeated.append(name)
        if channel.values.size > (leads[name].values.size if name in leads else 0):
            values = np.where(np.isinf(channel.values), np.nan, channel.values)
            leads[name] = replace(channel, label=name, values=values)
    if ignored:
        warnings.append(f"Ignored channels that are not standard leads: {', '.join(ignored)}.")
    if repeated:
        warnings.append(f"The file has more than one {', '.join(repeated)}; the longest, or else the first, was used.")
    return list(leads.values())


def _scales(leads: list[Channel], hints: Hints, warnings: list[str]) -> list[float]:
    """Millivolts per unit of each lead, or nothing if that cannot be known."""
    own = [unit_named(lead.unit) for lead in leads]
    fallback = unit_named(hints.unit or "")
    if fallback and (others := sorted({unit for unit in own if unit and unit != fallback})):
        warnings.append(f"The file's own unit ({', '.join(others)}) was used, not the {fallback} given.")
    if None in own and not fallback:
        fallback = only_plausible_unit([lead.values for lead, unit in zip(leads, own, strict=True) if not unit])
        if not fallback:
            return []
        warnings.append(f"The file states no unit. Its values were taken as {fallback}, which fits their size.")
    return [MILLIVOLTS[unit or fallback or ""] for unit in own]


def _on_one_time_axis(leads: list[Channel], warnings: list[str]) -> tuple[float, list[Samples]]:
    """Each lead at the highest rate among them, with gaps where it was not being recorded."""
    rates = [float(lead.rate_hz or 0) for lead in leads]
    for rate in set(rates):
        limits.check_rate(rate)
    rate_hz = max(rates)
    first = min(lead.start_s for lead in leads)
    starts = [round((lead.start_s - first) * rate_hz) for lead in leads]
    lengths = [round(lead.values.size * rate_hz / rate) for lead, rate in zip(leads, rates, strict=True)]
    total = max(start + length for start, length in zip(starts, lengths, strict=True))
    limits.check_signal(len(leads), total, rate_hz)
    if len(set(rates)) > 1:
        warnings.append(f"The leads have different sampling rates; all were brought to {rate_hz:g} Hz.")

    rows = []
    for lead, rate, start, length in zip(leads, rates, starts, lengths, strict=True):
        values = lead.values
        if rate != rate_hz:
            values = np.interp(np.arange(length) * rate / rate_hz, np.arange(values.size), values)
        if length != total:
            values = np.pad(values, (start, total - start - length), constant_values=np.nan)
        rows.append(values)
    return rate_hz, rows

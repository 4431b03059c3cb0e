"""Rate, regularity, axis and QRS width by fixed rules: a baseline to compare models with, not a diagnostic tool."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from annotations.ecg.layouts import PAGE_SECONDS
from annotations.ecg.recording import Recording, Samples

# Every recording is resampled to this rate. The spans below are in its samples.
_RATE_HZ = 500
_MS = _RATE_HZ / 1000
_REFRACTORY = round(200 * _MS)
_SHADOW = round(360 * _MS)
_HALF_BEAT = round(180 * _MS)
_QUIET = round(16 * _MS)

_MIN_SECONDS = 2
_FLAT_MV = 0.05
_BEAT_SHARE = 0.4  # Of a typical beat's strength.
_SHADOW_SHARE = 0.75  # Of the neighbouring beat's strength.
_MIN_CONTRAST = 2.5  # Between beats and the lulls between them. Noise alone stays below it.
_QRS_SHARE = 0.07  # Of the steepest slope.
_IRREGULAR_SHARE = 0.06  # Of the RR interval.
_LIMB_DEGREES = {"I": 0, "II": 60, "III": 120}

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Measurements:
    """None is what could not be measured. An occasional early beat leaves a rhythm `regular`."""

    rate_bpm: float | None = None
    regular: bool | None = None
    axis_degrees: float | None = None
    qrs_ms: float | None = None


def measure(recording: Recording) -> Measurements:
    """Measure the ten seconds that a page shows."""
    leads, blind = _usable_leads(recording)
    if not leads:
        return Measurements()
    signal = np.stack(list(leads.values()))
    beats = _find_beats(signal)
    # A beat may be hidden in a gap, so an interval across one says nothing.
    rr = np.diff(beats)[np.diff(blind.cumsum()[beats]) == 0] / _RATE_HZ
    if not len(rr):
        return Measurements()
    rate, regular = float(60 / rr.mean()), _is_regular(rr)
    qrs = _typical_qrs(signal, beats)
    if qrs is None:
        return Measurements(rate, regular)
    return Measurements(rate, regular, _axis(dict(zip(leads, qrs, strict=True))), qrs.shape[1] / _MS)


def _usable_leads(recording: Recording) -> tuple[dict[str, Samples], NDArray[np.bool_]]:
    """The leads that show something, resampled with their gaps bridged, and the moments that most of them miss."""
    if not recording.leads or recording.seconds < _MIN_SECONDS:
        return {}, np.empty(0, bool)
    at = np.arange(int(min(recording.seconds, PAGE_SECONDS) * _RATE_HZ)) * recording.rate_hz / _RATE_HZ
    leads, gaps = {}, np.zeros(len(at))
    for name, whole in recording.leads.items():
        lead = whole[: int(at[-1]) + 1]
        known = np.isfinite(lead)
        if known.sum() >= _MIN_SECONDS * recording.rate_hz and np.ptp(lead[known]) > _FLAT_MV:
            leads[name] = np.interp(at, np.flatnonzero(known), lead[known])
            gaps += ~known[at.astype(int)]
    return leads, gaps >= len(leads) / 2


def _smooth(signal: Samples, ms: float) -> Samples:
    """A centred moving average along each row."""
    half = round(ms * _MS / 2)
    sums: Samples = np.pad(signal, ((0, 0), (half + 1, half)), mode="edge").cumsum(axis=1)
    return (sums[:, 2 * half + 1 :] - sums[:, : -2 * half - 1]) / (2 * half + 1)


def _find_beats(signal: Samples) -> Indices:
    """Peaks of energy in the band of the QRS, after Pan and Tompkins (1985), with every lead given an equal vote."""
    slow = _smooth(signal, 20)
    energy = np.sqrt(_smooth((slow - _smooth(slow, 60)) ** 2, 100).clip(0))
    energy /= np.percentile(energy[:, ::10], 95, axis=1, keepdims=True) + 1e-6
    strength = _smooth(energy.clip(max=2).mean(axis=0, keepdims=True), 40)[0]

    inner = strength[1:-1]
    peaks = np.flatnonzero((inner > strength[:-2]) & (inner >= strength[2:])) + 1
    lull, typical = np.percentile(strength, (10, 95))
    if typical <= _MIN_CONTRAST * lull:
        return peaks[:0]
    peaks = peaks[strength[peaks] > lull + _BEAT_SHARE * (typical - lull)]

    beats: list[int] = []
    for peak in peaks[np.argsort(-strength[peaks])]:
        # A much weaker peak near a beat is its T wave, or the spike of an atrial pacemaker.
        weak_beside = strength[beats] * _SHADOW_SHARE > strength[peak]
        if (np.abs(peak - beats) >= np.where(weak_beside, _SHADOW, _REFRACTORY)).all():
            beats.append(peak)
    found = np.sort(np.array(beats, np.intp))
    # A complex that the recording's edge cuts through cannot be timed.
    return found[(found > _HALF_BEAT / 2) & (found < len(strength) - _HALF_BEAT / 2)]


def _is_regular(rr: Samples) -> bool | None:
    if len(rr) < 4:
        return None
    return bool(np.median(np.abs(np.diff(rr))) < _IRREGULAR_SHARE * np.median(rr))


def _typical_qrs(signal: Samples, beats: Indices) -> Samples | None:
    """The median beat, from when the leads start moving together until they settle, relative to its start."""
    whole = beats[(beats >= _HALF_BEAT) & (beats < signal.shape[1] - _HALF_BEAT)]
    if not len(whole):
        return None
    windows = signal[:, whole[:, None] + np.arange(-_HALF_BEAT, _HALF_BEAT)]
    beat = np.median(windows - windows.mean(axis=2, keepdims=True), axis=1)
    speed = np.linalg.norm(np.gradient(_smooth(beat, 8), axis=1), axis=0)
    floor = np.percentile(speed, 10)
    quiet = speed < floor + _QRS_SHARE * (speed.max() - floor)
    lulls = np.flatnonzero(sliding_window_view(quiet, _QUIET).all(axis=1))
    steepest = speed.argmax()
    before, after = lulls[lulls < steepest], lulls[lulls > steepest]
    if not (len(before) and len(after)):
        return None
    onset = before[-1] + _QUIET
    qrs: Samples = beat[:, onset : after[0]] - beat[:, onset - _QUIET // 2 : onset].mean(axis=1, keepdims=True)
    return qrs


def _axis(qrs: dict[str, Samples]) -> float | None:
    """The direction that best explains the net QRS areas of any two or all three of Einthoven's leads."""
    names = [name for name in _LIMB_DEGREES if name in qrs]
    if len(names) < 2:
        return None
    angles = np.radians([_LIMB_DEGREES[name] for name in names])
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    leftward, downward = np.linalg.lstsq(directions, [qrs[name].sum() for name in names])[0]
    return math.degrees(math.atan2(downward, leftward))


def axis_class(degrees: float) -> str:
    """The usual name of a frontal QRS axis between -180° and 180°."""
    return "extreme" if degrees < -90 else "left" if degrees < -30 else "normal" if degrees <= 90 else "right"

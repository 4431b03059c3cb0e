"""Made-up twelve-lead ECGs with known traits, for the demo and for tests. They are drawings, not a model of a heart."""

import cmath
import math
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from annotations.ecg.recording import STANDARD_LEADS, Recording, Samples

_RATE_HZ = 500
_SECONDS = 10


class Rhythm(StrEnum):
    SINUS = "sinus"
    ATRIAL_FIBRILLATION = "atrial_fibrillation"
    ATRIAL_FLUTTER = "atrial_flutter"


class Conduction(StrEnum):
    NORMAL = "normal"
    LBBB = "lbbb"
    RBBB = "rbbb"

    @property
    def qrs_ms(self) -> int:
        return {Conduction.NORMAL: 90, Conduction.LBBB: 150, Conduction.RBBB: 140}[self]


class St(StrEnum):
    NORMAL = "normal"
    ANTERIOR_ELEVATION = "anterior_elevation"
    INFERIOR_ELEVATION = "inferior_elevation"
    DEPRESSION = "depression"
    T_WAVE_INVERSION = "t_wave_inversion"


@dataclass(frozen=True)
class Traits:
    """`pr_ms` applies to sinus rhythm only. The axis is that of the QRS area, and the QTc is Bazett's."""

    rate_bpm: float = 72
    rhythm: Rhythm = Rhythm.SINUS
    pr_ms: float = 160
    axis_degrees: float = 50
    conduction: Conduction = Conduction.NORMAL
    st: St = St.NORMAL
    qtc_ms: float = 410


@dataclass(frozen=True)
class _Wave:
    """A deflection's start, peak and end, as shares of its phase of the beat, and its height in mV.

    The limb leads all see one vector in the frontal plane, so they obey Einthoven's law. `chest` is V1 to V6.
    """

    timing: tuple[float, float, float]
    frontal: complex
    chest: tuple[float, ...]

    @property
    def length(self) -> float:
        return self.timing[2] - self.timing[0]


def _towards(degrees: float, mv: float) -> complex:
    return cmath.rect(mv, math.radians(degrees))


_P = (
    _Wave((0, 0.4, 0.8), _towards(70, 0.1), (0.07, 0.07, 0.06, 0.05, 0.04, 0.04)),
    _Wave((0.25, 0.65, 1), _towards(30, 0.07), (-0.06, 0, 0.03, 0.04, 0.05, 0.05)),
)
# Each complex lists its main wave, then its opening one. These two turn with the axis.
_QRS = {
    Conduction.NORMAL: (
        _Wave((0.2, 0.46, 0.76), _towards(50, 1.15), (-0.35, 0.05, 0.7, 1.45, 1.5, 1.15)),
        _Wave((0, 0.17, 0.4), _towards(-120, 0.14), (0.28, 0.45, 0.3, 0.05, -0.1, -0.11)),
        _Wave((0.42, 0.66, 1), _towards(-115, 0.22), (-0.85, -1.45, -1.0, -0.55, -0.28, -0.12)),
    ),
    Conduction.LBBB: (
        _Wave((0.05, 0.45, 0.95), _towards(0, 0.55), (-1.2, -1.7, -1.5, -0.6, 0.35, 0.45)),
        _Wave((0, 0.27, 0.55), _towards(0, 0.45), (-0.45, -0.5, -0.35, 0.1, 0.7, 0.8)),
        _Wave((0.42, 0.72, 1), _towards(-20, 0.6), (-0.3, -0.45, -0.45, -0.15, 0.85, 1.0)),
        _Wave((0, 0.08, 0.2), 0, (0.1, 0.25, 0.3, 0.2, 0, 0)),
    ),
    Conduction.RBBB: (
        _Wave((0.12, 0.31, 0.54), _towards(50, 1), (-0.45, -0.5, 0.6, 1.25, 1.3, 1.05)),
        _Wave((0, 0.13, 0.28), _towards(-120, 0.14), (0.32, 0.45, 0.25, 0.05, -0.1, -0.1)),
        _Wave((0.4, 0.7, 1), _towards(-175, 0.27), (1.0, 0.75, -0.2, -0.38, -0.38, -0.32)),
    ),
}
# These are timed from the end of the QRS to the end of the T wave. A shift of the ST segment starts within the QRS.
_T_TIMING = (0.1, 0.68, 1)
_ST_TIMING = (-0.12, 0, 0.95)
_REPOLARISATION = {
    Conduction.NORMAL: (
        _Wave(_T_TIMING, _towards(42, 0.32), (-0.05, 0.5, 0.5, 0.42, 0.34, 0.26)),
        _Wave(_ST_TIMING, 0, (0.02, 0.04, 0.03, 0.01, 0, 0)),
    ),
    Conduction.LBBB: (
        _Wave(_T_TIMING, _towards(170, 0.26), (0.42, 0.65, 0.6, 0.28, -0.26, -0.3)),
        _Wave(_ST_TIMING, _towards(170, 0.07), (0.14, 0.2, 0.17, 0.05, -0.08, -0.09)),
    ),
    Conduction.RBBB: (
        _Wave(_T_TIMING, _towards(35, 0.28), (-0.26, -0.2, 0.12, 0.3, 0.32, 0.26)),
        _Wave(_ST_TIMING, 0, (-0.04, -0.03, 0, 0, 0, 0)),
    ),
}
_ISCHAEMIA = {
    St.NORMAL: (),
    St.ANTERIOR_ELEVATION: (
        _Wave(_ST_TIMING, _towards(-60, 0.15), (0.2, 0.42, 0.48, 0.36, 0.15, 0.03)),
        _Wave((0, 0.45, 1), _towards(-60, 0.06), (0.16, 0.2, 0.25, 0.2, 0.05, 0)),
    ),
    St.INFERIOR_ELEVATION: (
        _Wave(_ST_TIMING, _towards(110, 0.34), (-0.05, -0.18, -0.13, -0.04, 0.02, 0.05)),
        _Wave((0, 0.55, 1), _towards(125, 0.25), (-0.03, -0.25, -0.2, -0.08, 0, 0)),
    ),
    St.DEPRESSION: (
        _Wave(_ST_TIMING, _towards(-135, 0.15), (0.04, -0.06, -0.17, -0.24, -0.23, -0.18)),
        _Wave(_T_TIMING, _towards(-138, 0.15), (0.05, -0.2, -0.22, -0.16, -0.13, -0.1)),
    ),
    St.T_WAVE_INVERSION: (_Wave(_T_TIMING, _towards(-165, 0.5), (-0.05, -0.95, -1.1, -1.0, -0.75, -0.5)),),
}
_FIBRILLATION = _Wave((0, 0.5, 1), _towards(80, 0.035), (0.055, 0.04, 0.025, 0.018, 0.014, 0.012))
_FLUTTER = _Wave((0, 0.7, 1), _towards(-88, 0.3), (0.16, 0.1, 0.02, -0.05, -0.07, -0.07))
_P_SECONDS = 0.1


def generate(traits: Traits, seed: int) -> Recording:
    """Ten seconds at 500 Hz. The seed picks the patient: the size of each wave, the beats' timing and the noise."""
    rng = np.random.default_rng(seed)
    t = np.arange(_SECONDS * _RATE_HZ) / _RATE_HZ
    onsets = _qrs_onsets(traits, rng)
    signal = _ventricles(traits, t, onsets, rng) + _atria(traits, t, onsets, rng)
    one, two, *chest = signal * rng.uniform(0.9, 1.15) + _noise(t, rng)
    limb = (one, two, two - one, -(one + two) / 2, one - two / 2, two - one / 2)
    return Recording(_RATE_HZ, dict(zip(STANDARD_LEADS, (*limb, *chest), strict=True)))


def _qrs_onsets(traits: Traits, rng: np.random.Generator) -> Samples:
    """The beats on the page have the stated mean rate. One more on each side supplies the waves at the edges."""
    rr = 60 / traits.rate_bpm
    count = int((_SECONDS - 0.4) / rr)
    match traits.rhythm:
        case Rhythm.SINUS:
            spread = 1 + 0.015 * np.sin(2 * np.pi * (0.25 * rr * np.arange(count) + rng.random()))
        case Rhythm.ATRIAL_FIBRILLATION:
            # One interval from each stretch of the range, so that chance never makes the rhythm look regular.
            spread = np.exp(0.7 * (rng.permutation(count) + rng.random(count)) / count)
        case _:
            spread = np.ones(count)
    first = (_SECONDS - count * rr) * rng.uniform(0.4, 0.6)
    return np.cumsum([first - rr, rr, *(rr * spread / spread.mean()), rr])


def _ventricles(traits: Traits, t: Samples, onsets: Samples, rng: np.random.Generator) -> Samples:
    qrs = traits.conduction.qrs_ms / 1000
    qt = traits.qtc_ms / 1000 * math.sqrt(60 / traits.rate_bpm)
    complexes = _aimed([_varied(wave, rng) for wave in _QRS[traits.conduction]], traits.axis_degrees)
    recovery = [_varied(wave, rng) for wave in (*_REPOLARISATION[traits.conduction], *_ISCHAEMIA[traits.st])]
    return _repeat(complexes, t, onsets, qrs, roundness=0.5) + _repeat(recovery, t, onsets + qrs, qt - qrs)


def _atria(traits: Traits, t: Samples, onsets: Samples, rng: np.random.Generator) -> Samples:
    match traits.rhythm:
        case Rhythm.SINUS:
            starts = onsets - traits.pr_ms / 1000
            return _repeat([_varied(wave, rng) for wave in _P], t, starts, _P_SECONDS, roundness=0.5)
        case Rhythm.ATRIAL_FIBRILLATION:
            hertz, phases = rng.uniform(4.5, 9, (2, 8, 1))
            f_waves = np.sin(2 * np.pi * (hertz * t + phases)).sum(axis=0) / 3
            return np.outer(_heights(_FIBRILLATION), f_waves)
        case _:
            # The atria beat near 300 a minute, and every second, third or later wave is conducted.
            block = max(2, round(300 / traits.rate_bpm))
            phase = ((t - onsets[0]) * block * traits.rate_bpm / 60 + 0.1) % 1
            return np.outer(_heights(_FLUTTER), _shape(_FLUTTER, phase, roundness=0.5) - 0.5)


def _varied(wave: _Wave, rng: np.random.Generator) -> _Wave:
    frontal = wave.frontal * _towards(rng.uniform(-6, 6), rng.uniform(0.88, 1.12))
    chest = np.array(wave.chest) * rng.uniform(0.88, 1.12) * rng.uniform(0.92, 1.08, 6)
    return replace(wave, frontal=frontal, chest=tuple(chest))


def _aimed(waves: list[_Wave], axis_degrees: float) -> list[_Wave]:
    """The same complex with its net area along the axis. The late waves stay, as they mark a bundle branch block."""
    turn = _towards(axis_degrees - math.degrees(cmath.phase(waves[0].frontal)), 1)
    main, *others = [replace(wave, frontal=wave.frontal * turn) for wave in waves[:2]] + waves[2:]
    rest = sum(wave.frontal * wave.length for wave in others)
    net = _towards(axis_degrees, abs(main.frontal * main.length + rest))
    return [replace(main, frontal=(net - rest) / main.length), *others]


def _repeat(waves: list[_Wave], t: Samples, starts: Samples, seconds: float, roundness: float = 1) -> Samples:
    """Leads I, II and V1 to V6, with the waves drawn over a phase of this length from each start."""
    phase = (t - starts[:, None]) / seconds
    beat, sample = np.nonzero(np.abs(phase) < 1)
    trains = [np.bincount(sample, _shape(wave, phase[beat, sample], roundness), len(t)) for wave in waves]
    signal: Samples = np.einsum("wl,wt->lt", [_heights(wave) for wave in waves], trains)
    return signal


def _shape(wave: _Wave, phase: Samples, roundness: float) -> Samples:
    """From 0 to 1 and back, between a triangle and a raised cosine. An ST shift holds until the T wave peaks."""
    start, peak, end = wave.timing
    held = _T_TIMING[1] if wave.timing == _ST_TIMING else peak
    ramp: Samples = np.interp(phase, (start, peak, held, end), (0, 1, 1, 0))
    curve: Samples = np.sin(ramp * np.pi / 2) ** 2
    return (1 - roundness) * ramp + roundness * curve


def _heights(wave: _Wave) -> Samples:
    return np.array([wave.frontal.real, (wave.frontal * _towards(-60, 1)).real, *wave.chest])


def _noise(t: Samples, rng: np.random.Generator) -> Samples:
    """Muscle tremor, and the wander of breathing."""
    white = rng.normal(0, rng.uniform(0.002, 0.004), (8, len(t) + 2))
    tremor = white[:, :-2] + white[:, 1:-1] + white[:, 2:]
    breath = 2 * np.pi * rng.uniform(0.15, 0.3) * t
    wander = rng.uniform(-0.025, 0.025, (8, 1)) * np.sin(breath) + rng.uniform(-0.025, 0.025, (8, 1)) * np.cos(breath)
    return tremor + wander

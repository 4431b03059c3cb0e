"""The sampling rate that a table's time column implies."""

import re
from collections.abc import Sequence

import numpy as np

from annotations.ecg import limits
from annotations.ecg.recording import Samples
from annotations.errors import Refusal

_TIME_LABEL = re.compile(r"t|ms|s|secs?|(milli)?seconds|(elapsed |date ?)?(time|zeit|temps|tiempo|tempo|时间).*")
_PER_SECOND = {
    r"ms|msecs?|millis\w*": 1e3,
    r"[uμ]s|[uμ]secs?|micros\w*": 1e6,
    r"s|secs?|seconds?": 1.0,
}
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)")
_DAY_SECONDS = 86400


def is_time(label: str) -> bool:
    return _TIME_LABEL.fullmatch(re.sub(r"\b(t)\b.*", r"\1", _words(label))) is not None


def is_clock(cell: str) -> bool:
    return _CLOCK.search(cell) is not None


def clock_seconds(cells: Sequence[str]) -> Samples:
    """Seconds from cells such as `0:01.250` or `2024-03-01 10:15:01.250`, counted on through midnight."""
    clocks = [_CLOCK.search(cell) for cell in cells]
    seconds = [
        int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")) if clock else np.nan
        for clock in clocks
    ]
    return (np.array(seconds, dtype=np.float64) - float(seconds[0])) % _DAY_SECONDS


def rate_of(times: Samples, label: str, row_numbers: Sequence[int]) -> float | None:
    """The rate, or None if the times leave it open. Uneven times are refused: they would distort every interval."""
    known = np.flatnonzero(np.isfinite(times))
    if known.size < 2:
        return None
    times = times[known] - times[known[0]]
    steps = np.diff(times) / np.diff(known)
    mean_step = times[-1] / (known[-1] - known[0])
    if np.median(steps) == 0:  # A clock that is too coarse to tell one sample from the next.
        return None
    # Times are rounded when written, so steps of 2.78 ms appear as 2 and 3.
    uneven = np.flatnonzero((steps <= 0) | (np.abs(steps - np.median(steps)) > 0.75 * np.median(steps)))
    if uneven.size:
        raise Refusal(
            f"The time jumps at row {row_numbers[known[uneven[0] + 1]]}; "
            "export one continuous recording with a row for every sample."
        )
    per_second = _per_second(label, mean_step)
    if per_second is None:
        return None
    rate_hz = float(per_second / mean_step)
    rounding = max(float(np.ptp(steps)) / times[-1], 1e-6)
    return round(rate_hz) if abs(round(rate_hz) - rate_hz) <= rate_hz * rounding else round(rate_hz, 3)


def _per_second(label: str, step: float) -> float | None:
    for pattern, count in _PER_SECOND.items():
        if re.search(rf"\b({pattern})\b", _words(label)):
            return count
    if step == 1:  # Milliseconds, or just the samples being counted.
        return None
    # The allowed rates span less than the factor between these units, so at most one fits.
    return next((n for n in _PER_SECOND.values() if limits.MIN_RATE_HZ <= n / step <= limits.MAX_RATE_HZ), None)


def _words(label: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", label.casefold()))

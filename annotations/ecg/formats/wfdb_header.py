"""WFDB's text header. The `wfdb` package rejects dates that real data sets use, and is slow to parse and import."""

import re
from dataclasses import dataclass
from pathlib import Path

from annotations.ecg import limits
from annotations.ecg.formats.contents import Damaged
from annotations.errors import Refusal

_DEFAULT_GAIN = 200

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_RECORD = re.compile(rf"(?P<name>\S+)\s+(?P<signals>\d+)(?:\s+(?P<rate>{_NUMBER})\S*(?:\s+(?P<frames>\d+)(?!\S))?|$)")
_STORAGE = re.compile(r"(?P<format>\d+)(?:x(?P<per_frame>\d+))?(?::(?P<skew>\d+))?(?:\+(?P<offset>\d+))?")
_GAIN = re.compile(rf"(?P<gain>{_NUMBER})(?:\((?P<baseline>{_NUMBER})\))?(?:/(?P<unit>\S*))?")
_INTEGER = re.compile(r"[-+]?\d+(?:\.0*)?")
_SEGMENTED = re.compile(r"[^/]+/\d+")
_FORMATS = {0, 8, 16, 24, 32, 61, 80, 160, 212, 310, 311, 508, 516, 524}


@dataclass(frozen=True)
class Signal:
    file_name: str
    format: int
    per_frame: int
    skew: int
    offset: int
    stated_gain: float
    baseline: float
    unit: str
    first_value: int
    label: str

    @property
    def gain(self) -> float:
        return self.stated_gain or _DEFAULT_GAIN


@dataclass(frozen=True)
class Header:
    rate_hz: float | None
    n_frames: int | None
    signals: list[Signal]
    comments: list[str]


def is_header(head: bytes) -> bool:
    lines, _ = _split(head)
    if len(lines) < 2 or not (record := _RECORD.match(lines[0][:300])):
        return False
    name, storage, *_ = [*lines[1].split(None, 2), ""]
    if re.fullmatch(_NUMBER, name[:50].replace(",", ".")):  # A table of numbers separated by spaces.
        return False
    match = _STORAGE.fullmatch(storage[:50])
    return match is not None and (int(match["format"]) in _FORMATS or bool(_SEGMENTED.fullmatch(record["name"])))


def read_header(path: Path) -> Header:
    limits.check_bytes(path.stat().st_size, limits.MB)
    lines, comments = _split(path.read_bytes())
    record = _RECORD.match(lines[0][:300])
    if not record:
        raise Damaged("its first line does not describe a record")
    count = int(record["signals"])
    if _SEGMENTED.fullmatch(record["name"]) and all(len(line.split()) == 2 for line in lines[1:]):
        raise Refusal("This header only joins the segments of a long recording; import the segments themselves.")
    if len(lines) <= count:
        raise Damaged(f"its header announces {count} signals and describes {len(lines) - 1}")
    rate_hz, n_frames = float(record["rate"] or 0), int(record["frames"] or 0)
    limits.check_signal(count, n_frames, rate_hz)
    return Header(rate_hz or None, n_frames or None, [_signal(line) for line in lines[1 : count + 1]], comments)


def _split(data: bytes) -> tuple[list[str], list[str]]:
    """The header's own lines, and its comments."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("latin-1")
    lines = [line for line in map(str.strip, re.split(r"[\r\n]+", text)) if line]
    return [line for line in lines if line[0] != "#"], [line.lstrip("# \t") for line in lines if line[0] == "#"]


def _signal(line: str) -> Signal:
    """File, storage, then optionally gain, resolution, zero, first value, checksum, block size and label."""
    file_name, *fields = line[:1000].split()
    storage = _STORAGE.fullmatch(fields.pop(0)) if fields else None
    gain = _GAIN.fullmatch(fields.pop(0) if fields else "0")
    if not storage or not gain or int(storage["format"]) not in _FORMATS:
        raise Damaged("a signal's format or gain in the header cannot be understood")
    numbers: list[int] = []
    while fields and len(numbers) < 5 and _INTEGER.fullmatch(fields[0]):
        numbers.append(int(float(fields.pop(0))))
    zero = numbers[1] if len(numbers) > 1 else 0
    return Signal(
        file_name=file_name,
        format=int(storage["format"]),
        per_frame=int(storage["per_frame"] or 1) or 1,
        skew=int(storage["skew"] or 0),
        offset=int(storage["offset"] or 0),
        stated_gain=float(gain["gain"]),
        baseline=float(gain["baseline"] or zero),
        unit=gain["unit"] or "mV",
        first_value=numbers[2] if len(numbers) > 2 else zero,
        label=" ".join(fields),
    )

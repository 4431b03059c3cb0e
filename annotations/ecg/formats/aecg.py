"""HL7 annotated ECG: series of sequence sets, each a time axis and leads as origin + scale × digits."""

import re
from datetime import datetime
from xml.etree.ElementTree import Element

import numpy as np

from annotations.ecg.channels import MILLIVOLTS, Channel, unit_named
from annotations.ecg.formats.contents import Contents, Damaged, FilePart, NoRhythmStrip
from annotations.ecg.formats.markup import attribute, number, parse, text
from annotations.ecg.patients import Patient, age_on
from annotations.errors import Refusal

_SECONDS = {"": 1, "s": 1, "ms": 1e-3, "us": 1e-6}


def read(source: FilePart) -> Contents:
    root = parse(source.path)
    # Representative beats are usually a derivedSeries, but some writers make them a series of their own.
    strips = [series for series in root.iter("series") if attribute(series, "code", "code").upper() in ("RHYTHM", "")]
    if not strips:
        raise NoRhythmStrip
    channels = [channel for group in strips[0].iterfind("component/sequenceSet") for channel in _channels(group)]
    warnings = [f"The file holds {len(strips)} rhythm strips; the first was used."] if len(strips) > 1 else []
    return Contents(channels, _patient(root), warnings=warnings)


def _channels(group: Element) -> list[Channel]:
    sequences = [(attribute(sequence, "code", "code"), sequence) for sequence in group.iterfind("component/sequence")]
    rate_hz, start_s = next((_timing(sequence) for code, sequence in sequences if code.startswith("TIME")), (None, 0))
    return [_channel(code, sequence, rate_hz, start_s) for code, sequence in sequences if not code.startswith("TIME")]


def _timing(sequence: Element) -> tuple[float | None, float]:
    step = _seconds(sequence, "value/increment")
    head = attribute(sequence, "value/head", "value")
    if moment := re.match(r"(\d{8})(\d{6})(\.\d+)?", head):
        start_s = datetime.fromisoformat(f"{moment[1]}T{moment[2]}Z").timestamp() + float(moment[3] or 0)
    else:
        start_s = _seconds(sequence, "value/head") if attribute(sequence, "code", "code") == "TIME_RELATIVE" else 0
    return (round(1 / step, 3) if step else None), start_s


def _seconds(sequence: Element, path: str) -> float:
    return (number(attribute(sequence, path, "value")) or 0) * _SECONDS[attribute(sequence, path, "unit")]


def _channel(label: str, sequence: Element, rate_hz: float | None, start_s: float) -> Channel:
    if sequence.find("value/digits") is None:
        raise Refusal("The file keeps its samples in another file or encoding; export it with the digits included.")
    scale = number(attribute(sequence, "value/scale", "value"))
    if not scale:
        raise Damaged(f"{label} has no amplitude scale")
    unit = attribute(sequence, "value/scale", "unit")
    origin = number(attribute(sequence, "value/origin", "value")) or 0
    scale_unit, origin_unit = unit_named(unit), unit_named(attribute(sequence, "value/origin", "unit"))
    if scale_unit and origin_unit:
        origin *= MILLIVOLTS[origin_unit] / MILLIVOLTS[scale_unit]
    digits = np.array(text(sequence, "value/digits").split(), dtype=np.float64)
    return Channel(label, origin + scale * digits, unit, rate_hz, start_s)


def _patient(root: Element) -> Patient:
    times = (
        attribute(root, path, "value") for path in ("effectiveTime", "effectiveTime/*", ".//series/effectiveTime/*")
    )
    return Patient(
        id=attribute(root, ".//trialSubject/id", "extension"),
        age=age_on(attribute(root, ".//birthTime", "value"), next(filter(None, times), "")),
        sex=attribute(root, ".//administrativeGenderCode", "code"),
    )

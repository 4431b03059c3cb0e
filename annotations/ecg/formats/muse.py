"""GE MUSE XML: eight or more leads as base64 integers, in a median block and a rhythm block."""

import re
import zlib
from xml.etree.ElementTree import Element

import numpy as np

from annotations.ecg.channels import Channel
from annotations.ecg.formats.contents import Contents, Damaged, FilePart, NoRhythmStrip
from annotations.ecg.formats.markup import binary, number, parse, text
from annotations.ecg.patients import Patient, age_on, stated_age


def read(source: FilePart) -> Contents:
    root = parse(source.path)
    strips = [block for block in root.iter("Waveform") if text(block, "WaveformType").lower() == "rhythm"]
    if not strips:
        raise NoRhythmStrip
    channels, altered = [], []
    for strip in strips:
        base = number(text(strip, "SampleBase"))
        rate_hz = base and base * 10 ** (number(text(strip, "SampleExponent")) or 0)
        for lead in strip.iter("LeadData"):
            data = binary(text(lead, "WaveFormData"))
            channels.append(_channel(lead, data, rate_hz))
            checksum = int(text(lead, "LeadDataCRC32") or 0) % 2**32
            if checksum and checksum != zlib.crc32(data):
                altered.append(channels[-1].label)
    warnings = [f"The checksum fails for {', '.join(altered)}: the samples changed after export."] if altered else []
    return Contents(channels, _patient(root), warnings=warnings)


def _channel(lead: Element, data: bytes, rate_hz: float | None) -> Channel:
    label = text(lead, "LeadID")
    counts = np.frombuffer(data, f"<i{int(text(lead, 'LeadSampleSize') or 2)}")
    if counts.size < int(text(lead, "LeadSampleCountTotal") or 0):
        raise Damaged(f"lead {label} has fewer samples than it announces")
    step = number(text(lead, "LeadAmplitudeUnitsPerBit"))
    if not step:
        raise Damaged(f"lead {label} has no amplitude scale")
    values = np.where(counts == np.iinfo(counts.dtype).min, np.nan, counts * step)
    return Channel(label, values, text(lead, "LeadAmplitudeUnits"), rate_hz)


def _patient(root: Element) -> Patient:
    born, recorded = (
        re.sub(r"^(\d\d)\D(\d\d)\D(\d{4})$", r"\3\1\2", text(root, path))  # MUSE puts the month first.
        for path in (".//DateofBirth", ".//AcquisitionDate")
    )
    age = stated_age(text(root, ".//PatientAge"), text(root, ".//AgeUnits")) or age_on(born, recorded)
    return Patient(text(root, ".//PatientID"), age, text(root, ".//Gender"))

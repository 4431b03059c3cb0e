"""Philips Sierra XML 1.03 and 1.04: all leads in one element, usually in the XLI compression."""

import struct
from xml.etree.ElementTree import Element

import numpy as np

from annotations.ecg import limits
from annotations.ecg.channels import Channel
from annotations.ecg.formats.compression import Integers, lzw_decode, undo_differences
from annotations.ecg.formats.contents import Contents, Damaged, FilePart, NoRhythmStrip
from annotations.ecg.formats.markup import attribute, binary, number, parse, text
from annotations.ecg.patients import Patient, age_on, stated_age
from annotations.ecg.recording import STANDARD_LEADS
from annotations.errors import Refusal

_XLI_HEADER = struct.Struct("<I2xh")
_XLI_BIAS = 64
_TWELVE_LEAD_SETS = ("STD-12", "10-WIRE")


def read(source: FilePart) -> Contents:
    root = parse(source.path)
    waveforms = root.find(".//parsedwaveforms")
    if waveforms is None or not text(waveforms, "."):
        raise NoRhythmStrip
    # Version 1.03 describes the signal only as acquired. Later versions also describe it as stored, which wins.
    settings = {element.tag: text(element, ".") for element in root.iterfind(".//signalcharacteristics/*")}
    settings |= {name: value for name, value in waveforms.attrib.items() if value}
    rate_hz = number(settings.get("samplespersecond") or settings.get("samplingrate", ""))
    step = number(settings.get("resolution") or settings.get("signalresolution", ""))
    milliseconds = number(settings.get("durationperchannel", ""))
    if not (rate_hz and step and milliseconds):
        raise Damaged("it does not give its rate, resolution and duration")
    limits.check_rate(rate_hz)
    labels = _labels(settings)
    n_samples = round(milliseconds * rate_hz / 1000)
    limits.check_signal(len(labels), n_samples, rate_hz)

    leads = _counts(text(waveforms, "."), settings, labels, n_samples)
    second = round(rate_hz)
    if n_samples == 11 * second or _ends_in_calibration(leads, second):
        leads = [lead[:-second] for lead in leads]
    offset = number(settings.get("signaloffset", "")) or 0.0
    channels = [
        Channel(label, (lead - offset) * step, "uV", rate_hz) for label, lead in zip(labels, leads, strict=True)
    ]
    return Contents(channels, _patient(root))


def _labels(settings: dict[str, str]) -> list[str]:
    if labels := settings.get("leadlabels", "").split():
        return labels[: int(settings.get("numberofleads") or len(labels))]
    count = int(settings.get("numberchannelsvalid") or settings.get("numberchannelsallocated") or 12)
    limits.check_signal(count, 0)
    # Version 1.03 names a lead set, and the set fixes the order.
    named = STANDARD_LEADS if {settings.get("leadset"), settings.get("acquisitiontype")} & {*_TWELVE_LEAD_SETS} else ()
    return [*named, *[""] * count][:count]


def _counts(written: str, settings: dict[str, str], labels: list[str], n_samples: int) -> list[Integers]:
    compression = (settings.get("compression") or settings.get("compressmethod") or "uncompressed").lower()
    compressed = compression != "uncompressed" and settings.get("compressflag", "").lower() != "false"
    if compressed and compression != "xli":
        raise Refusal(f"Philips' {compression.upper()} compression cannot be read; export with XLI or none.")
    if compressed:
        leads = _xli_leads(binary(written), len(labels), n_samples)
    else:
        if settings.get("dataencoding", "").lower() == "plain":
            flat = np.array(written.split(), dtype=np.int64)
        else:
            signed = settings.get("signalsigned", "").lower() != "false"
            flat = np.frombuffer(binary(written), "<i2" if signed else "<u2").astype(np.int64)
        if flat.size % n_samples:
            raise Damaged("its samples do not match its duration")
        leads = [flat[n_samples * index : n_samples * (index + 1)] for index in range(len(labels))]
    if any(lead.size != n_samples for lead in leads):
        raise Damaged("a lead has fewer samples than it announces")
    if tuple(labels[:6]) == STANDARD_LEADS[:6] and (compressed or _holds_residuals(*leads[:3])):
        leads[2:6] = _limb_leads(*leads[:6])
    return leads


def _xli_leads(data: bytes, n_leads: int, n_samples: int) -> list[Integers]:
    """Each lead is LZW over its high bytes and then its low bytes, of negated second differences."""
    leads, position = [], 0
    for _ in range(n_leads):
        size, first_difference = _XLI_HEADER.unpack_from(data, position)
        position += _XLI_HEADER.size + size
        unpacked = lzw_decode(data[position - size : position], 2 * n_samples)
        if len(unpacked) < 2 * n_samples - 1:  # Encoders drop the very last byte, which no sample depends on.
            raise Damaged("a lead has fewer samples than it announces")
        high, low = np.frombuffer(unpacked.ljust(2 * n_samples, b"\0"), np.uint8).reshape(2, -1).astype(np.int64)
        words = (high << 8 | low).astype(np.int16).astype(np.int64)
        leads.append(undo_differences(np.concatenate([words[:2], [-first_difference], _XLI_BIAS - words[2:-1]]), 2))
    return leads


def _holds_residuals(i: Integers, ii: Integers, iii: Integers) -> bool:
    """Whether the third lead is nearer to nothing than to II − I, as when a tool only undid the compression."""
    return bool(iii.std() < (ii - i - iii).std())


def _limb_leads(
    i: Integers, ii: Integers, iii: Integers, avr: Integers, avl: Integers, avf: Integers
) -> list[Integers]:
    """III, aVR, aVL and aVF are stored as what is left after predicting them from the leads before."""
    iii = ii - i - iii
    return [iii, -avr - (i + ii) // 2, (i - iii) // 2 - avl, (ii + iii) // 2 - avf]


def _ends_in_calibration(leads: list[Integers], second: int) -> bool:
    """The pulse fills the last third of a second. It has two levels, where a real signal has dozens."""
    return max(np.unique(lead[-second // 3 :]).size for lead in leads) == 2


def _patient(root: Element) -> Patient:
    person = ".//generalpatientdata"
    ages = [stated_age(text(root, f"{person}/age/{unit}"), unit) for unit in ("years", "months", "weeks", "days")]
    ages.append(age_on(text(root, f"{person}/age/dateofbirth"), attribute(root, ".//dataacquisition", "date")))
    patient_id = text(root, f"{person}/patientid") or text(root, f"{person}/MRN")
    return Patient(patient_id, next(filter(None, ages), None), text(root, f"{person}/sex"))

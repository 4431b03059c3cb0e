"""EDF and EDF+, and their 24-bit relative BDF."""

import re

import numpy as np

from annotations.ecg import limits
from annotations.ecg.channels import Channel
from annotations.ecg.formats.contents import Contents, Damaged, FilePart
from annotations.ecg.patients import Patient, age_on
from annotations.errors import Refusal

_BDF = b"\xffBIOSEMI"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def is_edf(head: bytes) -> bool:
    return (
        head.startswith((b"0       ", _BDF))
        and re.fullmatch(rb" *\d+ *", head[252:256]) is not None
        and (head[184:192].strip() == b"%d" % (256 * (int(head[252:256]) + 1)))
    )


def read(source: FilePart) -> Contents:
    import edfio

    data = source.path.read_bytes()
    _check_size(data)
    if data.startswith(_BDF):
        file: edfio.Edf | edfio.Bdf = edfio.read_bdf(data, header_encoding="latin-1")
    else:
        file = edfio.read_edf(data, header_encoding="latin-1")
    if file.reserved[3:5] == "+D" and not file.is_continuous:
        raise Refusal("The recording has interruptions; export one continuous part of it.")
    channels = []
    for signal in file.signals:
        scaled = signal.digital_min != signal.digital_max and signal.physical_min != signal.physical_max
        values = signal.data if scaled else np.full(signal.digital.size, np.nan)
        channels.append(Channel(signal.label, values, signal.physical_dimension, signal.sampling_frequency))
    return Contents(channels, _patient(file.local_patient_identification, file.local_recording_identification))


def _check_size(data: bytes) -> None:
    """Refuse a file that is too long or cut short, which edfio would read as far as it goes."""
    n_signals, n_records, record_seconds = int(data[252:256]), int(data[236:244]), float(data[244:252])
    limits.check_signal(n_signals, 0)
    fields = 256 + 216 * n_signals
    per_record = sum(int(data[start : start + 8]) for start in range(fields, fields + 8 * n_signals, 8))
    available = (len(data) - 256 * (n_signals + 1)) // (per_record * (3 if data.startswith(_BDF) else 2))
    if available < n_records:  # The header says -1 if the device did not know.
        raise Damaged("it is shorter than its header says")
    limits.check_signal(1, available * per_record, per_record / record_seconds)


def _patient(patient: str, recording: str) -> Patient:
    """Only EDF+ gives these fields a structure. Plain EDF's free text is dropped."""
    fields = re.match(r"(\S+) ([MFX]) (X|\d\d-\w{3}-\d{4})(?: |$)", patient, re.IGNORECASE)
    if not fields:
        return Patient()
    return Patient(fields[1], age_on(_date(fields[3]), _date(recording)), fields[2])


def _date(text: str) -> str:
    date = re.search(rf"(\d\d)-({'|'.join(_MONTHS)})-(\d{{4}})", text.upper())
    return f"{date[3]}{_MONTHS.index(date[2]) + 1:02}{date[1]}" if date else ""

"""SCP-ECG (EN 1064): numbered binary sections, with samples as Huffman-coded differences."""

import binascii
import struct
from dataclasses import dataclass

import numpy as np

from annotations.ecg import limits
from annotations.ecg.channels import Channel
from annotations.ecg.formats.compression import Code, HuffmanTable, huffman_decode, undo_differences
from annotations.ecg.formats.contents import Contents, Damaged, FilePart, NoRhythmStrip
from annotations.ecg.leads import LEAD_CODES
from annotations.ecg.patients import Patient, age_on, stated_age
from annotations.ecg.recording import Samples
from annotations.errors import Refusal

_PATIENT, _HUFFMAN, _LEADS, _BEATS, _REFERENCE_BEAT, _RHYTHM = range(1, 7)
_RECORD_HEADER, _SECTION_HEADER = 6, 16
_VERSION_AT = _RECORD_HEADER + 9

_DEFAULT_TABLE_NUMBER = 19999
_DEFAULT_TABLE: HuffmanTable = {
    "0": Code(0),
    **{"1" * size + "00": Code(size) for size in range(1, 9)},
    **{"1" * size + "01": Code(-size) for size in range(1, 9)},
    "1111111110": Code(extra_bits=8),
    "1111111111": Code(extra_bits=16),
}


@dataclass(frozen=True)
class _Lead:
    """The first and last sample are numbered from 1."""

    first: int
    last: int
    code: int


def is_scp(head: bytes) -> bool:
    """Not every writer signs the first section, but its first pointer always points at itself."""
    points_at_itself = head[8:10] == head[22:24] == b"\0\0" and head[24:32] == head[10:14] + b"\7\0\0\0"
    return head[16:22] == b"SCPECG" or points_at_itself


def read(source: FilePart) -> Contents:
    data = source.path.read_bytes()
    sections = _sections(data)
    if _RHYTHM not in sections or _LEADS not in sections:
        raise NoRhythmStrip
    interval_us, bimodal = struct.unpack_from("<2xHxB", sections[_RHYTHM])
    if data[_VERSION_AT] >= 30 and (bimodal or _HUFFMAN in sections):
        raise Refusal("Compressed SCP-ECG version 3 cannot be read; export the ECG uncompressed or as DICOM or XML.")
    if bimodal:
        raise Refusal(
            "The file uses SCP-ECG's bimodal compression, which discards samples; export it with lossless compression."
        )
    if not interval_us:
        raise Damaged("it gives no sampling interval")
    rate_hz = _rate(interval_us)
    n_leads, flags = sections[_LEADS][:2]
    leads = [_Lead(*struct.unpack_from("<IIB", sections[_LEADS], 2 + 9 * index)) for index in range(n_leads)]
    lengths = [lead.last - max(lead.first, 1) + 1 for lead in leads]
    limits.check_signal(n_leads, max(lengths, default=0), rate_hz)
    tables = _tables(sections.get(_HUFFMAN, b""))
    signals = _microvolts(sections[_RHYTHM], lengths, tables)
    if any(signal.size < length - 1 for signal, length in zip(signals, lengths, strict=True)):
        raise Damaged("a lead has fewer samples than it announces")
    if flags & 1:
        _add_reference_beats(signals, leads, sections, tables)
    channels = [
        Channel(LEAD_CODES.get(lead.code, f"lead code {lead.code}"), signal, "uV", rate_hz, lead.first / rate_hz)
        for lead, signal in zip(leads, signals, strict=True)
    ]
    return Contents(channels, _patient(sections.get(_PATIENT, b"")))


def _sections(data: bytes) -> dict[int, bytes]:
    """The sections that are read, without their headers."""
    (length,) = struct.unpack_from("<I", data, _RECORD_HEADER + 4)
    pointers = data[_RECORD_HEADER : _RECORD_HEADER + length]
    sections = {}
    for position in range(_SECTION_HEADER, min(len(pointers), 1000) - 9, 10):
        number, length, start = struct.unpack_from("<HII", pointers, position)
        if not _PATIENT <= number <= _RHYTHM or length <= _SECTION_HEADER:
            continue
        section = data[start - 1 : start - 1 + length]
        if len(section) < length or section[2:4] != struct.pack("<H", number):
            raise Damaged(f"section {number} is not where it should be")
        # Some devices write no valid checksums at all, and anonymisers leave the patient section's stale.
        if number != _PATIENT and _checksum_holds(pointers) and not _checksum_holds(section):
            raise Damaged(f"the checksum of section {number} fails")
        sections[number] = section[_SECTION_HEADER:]
    return sections


def _checksum_holds(section: bytes) -> bool:
    return binascii.crc_hqx(section[2:], 0xFFFF) == int.from_bytes(section[:2], "little")


def _rate(interval_us: int) -> float:
    """The interval is in whole microseconds, so 300 Hz arrives as 3333."""
    whole = round(1e6 / interval_us)
    return whole if abs(1e6 / whole - interval_us) < 1 else 1e6 / interval_us


def _tables(section: bytes) -> list[HuffmanTable]:
    count = int.from_bytes(section[:2], "little")
    if count == _DEFAULT_TABLE_NUMBER:
        return [_DEFAULT_TABLE]
    tables, position = [], 2
    for _ in range(count):
        (n_codes,) = struct.unpack_from("<H", section, position)
        entries = section[position + 2 : position + 2 + 9 * n_codes]
        position += 2 + 9 * n_codes
        table = {}
        for prefix_bits, total_bits, mode, value, prefix in struct.iter_unpack("<BBBhI", entries):
            if not 0 < prefix_bits <= total_bits <= prefix_bits + 32 or not (mode or 1 <= value <= count):
                raise Damaged("its Huffman table is invalid")
            # A prefix is stored with its first bit lowest.
            table[f"{prefix:032b}"[::-1][:prefix_bits]] = Code(value, total_bits - prefix_bits, not mode)
        tables.append(table)
    return tables


def _microvolts(section: bytes, lengths: list[int], tables: list[HuffmanTable]) -> list[Samples]:
    """The leads of the rhythm or reference-beat section, which share a layout."""
    nanovolts, order = struct.unpack_from("<H2xB", section)
    if not nanovolts or order > 2:
        raise Damaged("its amplitude scale or coding is invalid")
    signals, position = [], 6 + 2 * len(lengths)
    for size, length in zip(struct.unpack_from(f"<{len(lengths)}H", section, 6), lengths, strict=True):
        data = section[position : position + size]
        position += size
        if tables:
            differences = huffman_decode(data, tables, length)
        else:
            differences = np.frombuffer(data, "<i2", min(len(data) // 2, max(length, 0))).astype(np.int64)
        signals.append(undo_differences(differences, order) * (nanovolts / 1000))
    return signals


def _add_reference_beats(
    residuals: list[Samples], leads: list[_Lead], sections: dict[int, bytes], tables: list[HuffmanTable]
) -> None:
    """Put back the reference beat that was subtracted from each normal beat, aligned on their fiducial points."""
    if _BEATS not in sections or _REFERENCE_BEAT not in sections:
        raise Damaged("the reference beat that was subtracted from its samples is missing")
    if sections[_REFERENCE_BEAT][2:4] != sections[_RHYTHM][2:4]:
        raise Refusal("The file's rhythm strip was thinned out when compressed; export it with lossless compression.")
    (interval_us,) = struct.unpack_from("<2xH", sections[_REFERENCE_BEAT])
    milliseconds, reference_fiducial, n_beats = struct.unpack_from("<3H", sections[_BEATS])
    # The length is in whole milliseconds, so ask for what may have been rounded away as well.
    length = (milliseconds + 1) * 1000 // interval_us + 1
    references = _microvolts(sections[_REFERENCE_BEAT], [length] * len(leads), tables)
    for index in range(n_beats):
        kind, start, fiducial, end = struct.unpack_from("<H3I", sections[_BEATS], 6 + 14 * index)
        if kind != 0 or not end:
            continue
        for residual, reference, lead in zip(residuals, references, leads, strict=True):
            first, origin = max(lead.first, 1), fiducial - reference_fiducial + 1
            low = max(start, first, origin)
            high = min(end + 1, first + residual.size, origin + reference.size)
            if low < high:
                residual[low - first : high - first] += reference[low - origin : high - origin]


def _patient(section: bytes) -> Patient:
    fields, position = {}, 0
    while position + 3 <= len(section) and section[position] != 255:
        tag, length = struct.unpack_from("<BH", section, position)
        position += 3 + length
        fields[tag] = section[position - length : position]
    amount, unit = struct.unpack_from("<HB", fields.get(4, b"") + bytes(3))
    born, recorded = (
        "{:04}{:02}{:02}".format(*struct.unpack_from("<HBB", fields.get(tag, b"") + bytes(4))) for tag in (5, 25)
    )
    return Patient(
        id=fields.get(2, b"").partition(b"\0")[0].decode("latin-1"),
        age=stated_age(str(amount), "yymwdh"[unit : unit + 1]) or age_on(born, recorded),
        sex={b"\1": "male", b"\2": "female"}.get(fields.get(8, b"")[:1], ""),
    )

"""DICOM: an ECG's waveforms, a picture, or a PDF report wrapped in a data set."""

import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from annotations.ecg import limits
from annotations.ecg.channels import Channel
from annotations.ecg.formats import pdf
from annotations.ecg.formats.contents import Contents, Damaged, FilePart, NoRhythmStrip
from annotations.ecg.leads import LEAD_CODES, lead_named
from annotations.ecg.patients import Patient, age_on, stated_age
from annotations.ecg.pictures import Picture, encode
from annotations.errors import Refusal

if TYPE_CHECKING:
    from pydicom import Dataset

_UID_ROOT = b"1.2.840.10008."
_DIRECTORY_UID = b"1.2.840.10008.1.3.10"
_DEFLATED_UID = b"1.2.840.10008.1.2.1.99"
_META_LENGTH = slice(140, 144)

_SAMPLE_TYPES = {"SB": "i1", "UB": "u1", "SS": "i2", "US": "u2", "SL": "i4", "UL": "u4", "SV": "i8", "UV": "u8"}
_LEAD_CODE = re.compile(r"(?:5\.6\.3-9-|2:)(\d+)")  # SCP-ECG's scheme, or ISO/IEEE 11073's.
_AVERAGED = re.compile(r"median|averag|represent|template|mean", re.IGNORECASE)
_LONGEST_BEAT_SECONDS = 2


def is_dicom(head: bytes) -> bool:
    """Old systems leave out the preamble. A DICOMDIR is only an index of other files."""
    bare = head.startswith((b"\2\0", b"\x08\0")) and _UID_ROOT in head[:512]
    return (head[128:132] == b"DICM" or bare) and _DIRECTORY_UID not in head[:256]


def count_pages(path: Path) -> int:
    dataset = _dataset(path)
    if "WaveformSequence" in dataset:
        return 1
    if report := _report(dataset):
        return pdf.count_pages(report)
    return int(dataset.get("NumberOfFrames") or 1)


def read(source: FilePart) -> Contents:
    dataset = _dataset(source.path)
    patient = _patient(dataset)
    if "WaveformSequence" in dataset:
        return Contents(_rhythm(dataset), patient)
    if report := _report(dataset):
        picture = pdf.draw_page(report, source.index)
    elif "PixelData" in dataset:
        picture = _picture(dataset, source.index)
    else:
        raise Refusal("The DICOM file holds no waveform, picture or PDF, or is cut short; export the ECG again.")
    printed = dataset.get("BurnedInAnnotation") == "YES"
    warnings = ["The file says that patient details are printed on the picture. Black them out."] if printed else []
    return Contents(picture, patient, warnings=warnings)


def _dataset(path: Path) -> "Dataset":
    import pydicom

    _check_inflated_size(path)
    # Devices break the rules for values all the time, and pydicom's warnings would quote them into the log.
    pydicom.config.settings.reading_validation_mode = pydicom.config.IGNORE
    dataset = pydicom.dcmread(path, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    return dataset


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a deflated data set whole, however large it turns out."""
    with path.open("rb") as file:
        head = file.read(4096)
        if _DEFLATED_UID not in head:
            return
        file.seek(_META_LENGTH.stop + int.from_bytes(head[_META_LENGTH], "little"))
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while piece := file.read(16384):
            size += len(inflater.decompress(piece))
            limits.check_bytes(size, limits.MAX_UNPACKED_BYTES)


def _patient(dataset: "Dataset") -> Patient:
    def text(keyword: str) -> str:
        return str(dataset.get(keyword) or "")

    recorded = text("AcquisitionDateTime") or text("StudyDate") or text("ContentDate")
    age = stated_age(text("PatientAge")) or age_on(text("PatientBirthDate"), recorded)
    return Patient(text("PatientID"), age, text("PatientSex"))


def _report(dataset: "Dataset") -> bytes:
    document = bytes(dataset.get("EncapsulatedDocument") or b"")
    return document if b"%PDF-" in document[:1024] else b""


def _rhythm(dataset: "Dataset") -> list[Channel]:
    """The channels of every group but the averaged beats: some devices spread the leads over several groups."""
    groups = [group for group in dataset.WaveformSequence if not _is_averaged(group)]
    if not groups:
        raise NoRhythmStrip
    byte_order = ">" if dataset.original_encoding[1] is False else "<"
    return [channel for group in groups for channel in _channels(group, byte_order)]


def _is_averaged(group: "Dataset") -> bool:
    short = group.NumberOfWaveformSamples <= _LONGEST_BEAT_SECONDS * float(group.get("SamplingFrequency") or 0)
    derived = group.get("WaveformOriginality") == "DERIVED"
    return bool(_AVERAGED.search(str(group.get("MultiplexGroupLabel") or ""))) or (derived and short)


def _channels(group: "Dataset", byte_order: str) -> list[Channel]:
    n_channels, n_samples = group.NumberOfWaveformChannels, group.NumberOfWaveformSamples
    rate_hz = float(group.get("SamplingFrequency") or 0) or None
    limits.check_signal(n_channels, n_samples, rate_hz)
    if group.WaveformSampleInterpretation not in _SAMPLE_TYPES:
        raise Refusal("The DICOM waveform is coded as sound, not as an ECG; export the ECG itself.")
    dtype = np.dtype(byte_order + _SAMPLE_TYPES[group.WaveformSampleInterpretation])
    if len(group.WaveformData) < n_channels * n_samples * dtype.itemsize:
        raise Damaged("it has fewer samples than it announces")
    counts = np.frombuffer(group.WaveformData, dtype, n_channels * n_samples).reshape(n_samples, n_channels)
    samples = counts.astype(np.float64)
    # Some converters declare 0 as the mark of a missing sample, although the signal passes through it all the time.
    if any(padding := group.get("WaveformPaddingValue") or b""):
        samples[counts == np.frombuffer(padding, dtype, 1)[0]] = np.nan
    start_s = float(group.get("MultiplexGroupTimeOffset") or 0) / 1000

    channels = []
    for definition, column in zip(group.ChannelDefinitionSequence, samples.T, strict=True):
        sensitivity = float(definition.get("ChannelSensitivity") or 0)
        scale = (sensitivity or 1) * (float(definition.get("ChannelSensitivityCorrectionFactor") or 0) or 1)
        values = column * scale + float(definition.get("ChannelBaseline") or 0)
        units = definition.get("ChannelSensitivityUnitsSequence")
        unit = str(units[0].get("CodeValue") or "") if units and sensitivity else ""
        channels.append(Channel(_label(definition), values, unit, rate_hz, start_s))
    return channels


def _label(definition: "Dataset") -> str:
    source: Any = (definition.get("ChannelSourceSequence") or [{}])[0]
    code = _LEAD_CODE.fullmatch(str(source.get("CodeValue") or "").strip())
    if code and int(code[1]) in LEAD_CODES:
        return LEAD_CODES[int(code[1])]
    names = [str(name) for name in (source.get("CodeMeaning"), definition.get("ChannelLabel")) if name]
    return next(filter(lead_named, names), names[0] if names else "")


def _picture(dataset: "Dataset", index: int) -> Picture:
    from pydicom.pixels.decoders.base import get_decoder
    from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
    from pydicom.pixels.utils import pixel_array

    limits.check_pixels(dataset.Columns, dataset.Rows)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise Refusal(f"The picture's compression ({syntax.name}) cannot be read; export it uncompressed.")
    values = pixel_array(dataset, index=index)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        colours = apply_color_lut(values, dataset)
        shades = colours / np.iinfo(colours.dtype).max
    elif values.ndim == 3:
        shades = values / (2**dataset.BitsStored - 1)
    else:
        shades = _windowed(apply_modality_lut(values, dataset), dataset)
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            shades = 1 - shades
    return encode(Image.fromarray(np.rint(np.clip(shades, 0, 1) * 255).astype(np.uint8)))


def _windowed(values: NDArray[Any], dataset: "Dataset") -> NDArray[Any]:
    """Grey levels from 0 to 1, through the file's first window or look-up table, or else from darkest to lightest."""
    from pydicom.pixels.processing import apply_voi_lut

    if dataset.get("WindowWidth") and dataset.get("WindowCenter") is not None:
        centre, width = (float(np.ravel(value)[0]) for value in (dataset.WindowCenter, dataset.WindowWidth))
        return np.asarray((values - (centre - 0.5)) / max(width - 1, 1e-6) + 0.5)
    if dataset.get("VOILUTSequence"):
        values = apply_voi_lut(values.astype(np.int64), dataset)
    darkest, lightest = float(values.min()), float(values.max())
    return np.asarray((values - darkest) / (lightest - darkest or 1))

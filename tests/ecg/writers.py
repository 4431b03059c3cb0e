"""Small ECG files in every format, written from the formats' descriptions and without the readers' help."""

import base64
import binascii
import struct
import zlib

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

TWELVE = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
EIGHT = ("I", "II", "V1", "V2", "V3", "V4", "V5", "V6")
SCP_CODES = dict(zip(TWELVE, (1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8), strict=True))


def microvolts(names=TWELVE, n=1000):
    """Leads that all differ, obey Einthoven exactly, and are multiples of 5 µV."""
    t = np.arange(n)

    def lead(k):
        return 10 * np.rint((60 + 9 * k) * np.exp(-(((t % 200 - 60 - k) / 6) ** 2)) + 8 * np.sin(t / 17 + k) - 3)

    i, ii = lead(0), lead(5)
    leads = {"I": i, "II": ii, "III": ii - i, "aVR": -(i + ii) / 2, "aVL": i - ii / 2, "aVF": ii - i / 2}
    leads |= {f"V{k}": lead(k + 5) * (-1) ** k for k in range(1, 7)}
    return {name: leads[name][:n].astype(int) for name in names}


def matrix(names=TWELVE, n=1000):
    return np.column_stack(list(microvolts(names, n).values()))


def assert_holds(tracing, names=TWELVE, n=1000, rate=500, tolerance=1e-6):
    assert tracing.content.rate_hz == rate
    assert tuple(tracing.content.leads) == tuple(names)
    np.testing.assert_allclose(
        np.column_stack(list(tracing.content.leads.values())), matrix(names, n) / 1000, atol=tolerance
    )


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def wfdb(folder, names=TWELVE, labels=None, record="r 12 500 1000", signal="r.dat 16 1000/mV", comments="", prefix=b""):
    saved(folder / "r.dat", prefix + matrix(names).astype("<i2").tobytes())
    lines = [record.replace(" 12 ", f" {len(names)} "), *(f"{signal} 16 0 0 0 0 {label}" for label in labels or names)]
    return saved(folder / "r.hea", "\n".join(lines) + "\n" + comments)


def csv(names=TWELVE, header=None, n=1000, first=None, separator=",", scale=1000):
    """`first` gives the cell that starts each row, from the row's index."""
    rows = [
        [*([first(index)] if first else []), *(f"{value / scale:g}" for value in row)]
        for index, row in enumerate(matrix(names, n))
    ]
    return "\n".join(map(separator.join, [names if header is None else header, *rows])).lstrip("\n") + "\n"


def muse(kinds=("Median", "Rhythm"), patient="", step="5", rate="<SampleBase>500</SampleBase>"):
    def lead(name, values):
        data = (values // 5).astype("<i2").tobytes()
        return (
            f"<LeadData><LeadSampleCountTotal>{values.size}</LeadSampleCountTotal><LeadID>{name}</LeadID>"
            f"<LeadAmplitudeUnitsPerBit>{step}</LeadAmplitudeUnitsPerBit><LeadDataCRC32>{zlib.crc32(data)}</LeadDataCRC32>"
            f"<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits>"
            f"<WaveFormData>\n{base64.encodebytes(data).decode()}</WaveFormData></LeadData>"
        )

    blocks = "".join(
        f"<Waveform><WaveformType>{kind}</WaveformType>{rate}"
        + "".join(lead(*item) for item in microvolts(EIGHT, 1000 if kind == "Rhythm" else 200).items())
        + "</Waveform>"
        for kind in kinds
    )
    return f"<RestingECG><PatientDemographics>{patient}</PatientDemographics>{blocks}</RestingECG>"


def _lzw(data):
    words, codes, word = {bytes([byte]): byte for byte in range(256)}, [], b""
    for byte in data:
        longer = word + bytes([byte])
        if longer not in words:
            codes.append(words[word])
            if len(words) < 1023:
                words[longer] = len(words)
            longer = bytes([byte])
        word = longer
    return _packed("".join(f"{code:010b}" for code in [*codes, words[word], 1023]))


def _packed(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def _xli(values):
    second = -np.diff(values, 2)
    words = np.concatenate([values[:2], second[1:] + 64, [0]]).astype(">i2").view(np.uint8)
    packed = _lzw(words[::2].tobytes() + words[1::2].tobytes())
    return struct.pack("<Ihh", len(packed), 1, second[0]) + packed


def philips(version="1.04", coding="XLI", n=1000, calibration=False, residuals=True):
    leads = {name: values // 5 for name, values in microvolts(n=n).items()}
    if calibration:
        pulse = np.concatenate([np.arange(300) % 30, np.repeat([0, 200, 0], [50, 100, 50])])
        leads = {name: np.concatenate([values, pulse]) for name, values in leads.items()}
    i, ii, iii = leads["I"], leads["II"], leads["III"]
    if residuals:
        leads |= {
            "III": ii - i - iii,
            "aVR": -leads["aVR"] - (i + ii) // 2,
            "aVL": (i - iii) // 2 - leads["aVL"],
            "aVF": (ii + iii) // 2 - leads["aVF"],
        }
    flat = np.concatenate(list(leads.values()))
    data = b"".join(map(_xli, leads.values())) if coding == "XLI" else flat.astype("<i2").tobytes()
    text = " ".join(map(str, flat)) if coding == "Plain" else base64.encodebytes(data).decode()
    if version == "1.03":
        settings = "<samplingrate>500</samplingrate><signalresolution>5</signalresolution><leadset>STD-12</leadset>"
        attributes = f'compressflag="{coding == "XLI"}" compressmethod="XLI"'
    else:
        settings = "<samplingrate>1000</samplingrate><resolution>1</resolution>"
        attributes = f'leadlabels="{" ".join(TWELVE)}" samplespersecond="500" resolution="5"'
        attributes += ' compression="XLI"' * (coding == "XLI")
    return (
        '<restingecgdata xmlns="http://www3.medical.philips.com"><dataacquisition date="2020-05-01">'
        f"<signalcharacteristics>{settings}</signalcharacteristics></dataacquisition><generalpatientdata>"
        "<patientid>P-17</patientid><age><dateofbirth>1960-05-02</dateofbirth></age><sex>Female</sex></generalpatientdata>"
        f'<parsedwaveforms {attributes} dataencoding="{"Plain" if coding == "Plain" else "Base64"}" '
        f'durationperchannel="{2 * i.size}">{text}</parsedwaveforms></restingecgdata>'
    )


def aecg_set(leads, head='value="20200501101500"', increment='value="0.002" unit="s"', code="TIME_ABSOLUTE"):
    sequences = [f'<code code="{code}"/><value><head {head}/><increment {increment}/></value>'] + [
        f'<code code="MDC_ECG_LEAD_{name.upper()}"/><value><origin value="0.1" unit="mV"/>'
        f'<scale value="2.5" unit="uV"/><digits>{" ".join(map(str, (values - 100) * 2 // 5))}</digits></value>'
        for name, values in leads.items()
    ]
    inside = "".join(f"<component><sequence>{sequence}</sequence></component>" for sequence in sequences)
    return f"<component><sequenceSet>{inside}</sequenceSet></component>"


def aecg(*sets):
    beat = aecg_set(microvolts(n=200))
    return (
        '<!-- An example --><AnnotatedECG xmlns="urn:hl7-org:v3">'
        f'<component><series><code code="REPRESENTATIVE_BEAT"/>{beat}</series></component>'
        f'<component><series><code code="RHYTHM"/>{"".join(sets or [aecg_set(microvolts())])}'
        f"<derivation><derivedSeries>{beat}</derivedSeries></derivation></series></component></AnnotatedECG>"
    )


def _signed(value, bits):
    return f"{value % 2**bits:0{bits}b}"


def _default_huffman(value):
    if abs(value) <= 8:
        return "1" * abs(value) + "0" + ("" if not value else "1" if value < 0 else "0")
    return "1111111110" + _signed(value, 8) if abs(value) < 128 else "1111111111" + _signed(value, 16)


def _custom_huffman(value):
    """Table 1 codes 0 and 1 or switches to table 2, which spells a value out or switches back."""
    return {0: "0", 1: "10"}.get(value) or "110" + "01" + _signed(value, 12) + "1"


_CUSTOM_TABLES = b"".join(
    [
        struct.pack("<HH", 2, 3),
        *(struct.pack("<BBBhI", *code) for code in [(1, 1, 1, 0, 0), (2, 2, 1, 1, 0b01), (3, 3, 0, 2, 0b011)]),
        struct.pack("<H", 2),
        *(struct.pack("<BBBhI", *code) for code in [(2, 14, 1, 0, 0b10), (1, 1, 0, 1, 1)]),
    ]
)


def _scp_signals(leads, nanovolts, order, huffman, bimodal=0):
    encoded = []
    for values in leads:
        counts = values * 1000 // nanovolts
        differences = np.concatenate([counts[:order], np.diff(counts, order)])
        code = {"default": _default_huffman, "custom": _custom_huffman}.get(huffman)
        encoded.append(
            _packed("".join(map(code, differences.tolist()))) if code else differences.astype("<i2").tobytes()
        )
    return struct.pack(f"<HHBB{len(encoded)}H", nanovolts, 2000, order, bimodal, *map(len, encoded)) + b"".join(encoded)


def scp(names=EIGHT, order=2, huffman="default", subtract=False, bimodal=0, checksums=True):
    leads = list(microvolts(names).values())
    tags = {2: b"S-9\0", 4: struct.pack("<HB", 18, 2), 8: b"\2", 0: b"Roe\0"}
    sections = {
        1: b"".join(struct.pack("<BH", tag, len(value)) + value for tag, value in tags.items()) + b"\xff\0\0",
        3: bytes([len(names), 4 + subtract])
        + b"".join(struct.pack("<IIB", 1, 1000, SCP_CODES[name]) for name in names),
    }
    if huffman:
        sections[2] = struct.pack("<H", 19999) if huffman == "default" else _CUSTOM_TABLES
    if subtract:
        # The reference is samples 21 to 120 with its fiducial at sample 61. The third beat is ectopic.
        beats = [(int(at == 461), at - 30, at, at + 45) for at in range(61, 1000, 200)]
        references = [values[20:120].copy() for values in leads]
        for values, reference in zip(leads, references, strict=True):
            for kind, start, _, end in beats:
                values[start - 1 : end] -= reference[10:86] * (kind == 0)
        sections[4] = struct.pack("<3H", 200, 41, 5) + b"".join(struct.pack("<H3I", *beat) for beat in beats)
        sections[5] = _scp_signals(references, 2500, order, huffman)
    sections[6] = _scp_signals(leads, 5000, order, huffman, bimodal)

    def with_checksum(data):
        return struct.pack("<H", binascii.crc_hqx(data, 0xFFFF) * checksums) + data

    def section(number, body):
        body += b"\0" * (len(body) % 2)
        return with_checksum(struct.pack("<HIBB6s", number, len(body) + 16, 20, 20, b"SCPECG" * (not number)) + body)

    pointers, body = struct.pack("<HII", 0, 136, 7), b""
    for number in range(1, 12):
        data = section(number, sections[number]) if number in sections else b""
        pointers += struct.pack("<HII", number, len(data), 143 + len(body) if data else 0)
        body += data
    return with_checksum(struct.pack("<I", 142 + len(body)) + section(0, pointers) + body)


def edf(signals=None, patient="X X X X", records=2):
    """`signals` are (label, unit, µV values) over two seconds. One count is 5 µV, and zero is count 100."""
    signals = signals or [(f"ECG {name}", "uV", values) for name, values in microvolts().items()]
    top = [("0", 8), (patient, 80), ("Startdate 01-MAY-2020 X X X", 80), ("01.05.20", 8), ("10.15.00", 8)]
    top += [(256 * (len(signals) + 1), 8), ("", 44), (records, 8), (1, 8), (len(signals), 4)]
    described = [
        [label, "", unit, *((-10.5, 9.5) if unit == "mV" else (-10500, 9500)), -2000, 2000, "", values.size // 2, ""]
        for label, unit, values in signals
    ]
    widths = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)
    top += [(signal[index], width) for index, width in enumerate(widths) for signal in described]
    halves = [np.split((values // 5 + 100).astype("<i2"), 2) for _, _, values in signals]
    data = b"".join(half[record].tobytes() for record in range(2) for half in halves)
    return "".join(str(value).ljust(width) for value, width in top).encode("latin-1") + data


def dataset(**elements):
    result = Dataset()
    result.update(elements)
    return result


def dicom_group(leads, label="RHYTHM", source=lambda name: (f"5.6.3-9-{SCP_CODES[name]}", "?"), **more):
    """One count is 2 × 1.25 µV, above a baseline of 100 µV."""
    counts = (np.column_stack(list(leads.values())) - 100) * 2 // 5
    channels = [
        dataset(
            ChannelSourceSequence=[dataset(CodeValue=source(name)[0], CodeMeaning=source(name)[1])],
            ChannelSensitivity=2,
            ChannelSensitivityCorrectionFactor=1.25,
            ChannelBaseline=100,
            ChannelSensitivityUnitsSequence=[dataset(CodeValue="uV")],
        )
        for name in leads
    ]
    return dataset(
        MultiplexGroupLabel=label,
        NumberOfWaveformChannels=len(leads),
        NumberOfWaveformSamples=len(counts),
        SamplingFrequency=500,
        ChannelDefinitionSequence=channels,
        WaveformBitsAllocated=16,
        WaveformSampleInterpretation="SS",
        WaveformData=counts.astype("<i2").tobytes(),
        **more,
    )


def dicom(path, syntax=uid.ExplicitVRLittleEndian, **elements):
    file = dataset(SOPClassUID=uid.TwelveLeadECGWaveformStorage, SOPInstanceUID="1.2.3", **elements)
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = syntax
    file.save_as(path, enforce_file_format=True)
    return path


def dicom_picture(path, pixels, photometric="MONOCHROME2", **elements):
    picture = Dataset()
    picture.set_pixel_data(pixels, photometric, 8 * pixels.itemsize, generate_instance_uid=False)
    return dicom(path, **{element.keyword: element.value for element in picture}, **elements)

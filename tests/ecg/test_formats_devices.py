"""What ECG machines export: XML, SCP-ECG, EDF and DICOM. The files have no extension, so content must tell."""

import numpy as np
import pytest
from pydicom import uid

from annotations.ecg.files import Format, identify, read
from annotations.errors import Refusal
from tests.ecg import writers
from tests.ecg.writers import SCP_CODES, TWELVE, assert_holds, dicom, dicom_group, microvolts


@pytest.fixture
def reading(tmp_path):
    return lambda data: read(writers.saved(tmp_path / "export", data))


@pytest.mark.parametrize(
    ("declared", "actual"),
    [
        ("UTF-8", "utf-8-sig"),
        ("ISO-8859-1", "latin-1"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("UTF-16", "utf-8"),
        ("UTF-8", "latin-1"),
        ("GB2312", "gb2312"),
        ("ANSI", "cp1252"),
    ],
)
def test_xml_reads_in_any_encoding_whatever_it_declares(reading, declared, actual):
    prologue = f'<?xml version="1.0" encoding="{declared}"?>\n<!DOCTYPE RestingECG SYSTEM "restecg.dtd">\n'
    tracing = reading((prologue + writers.muse(patient="<Name>Müller\x01</Name>") + "\0\0").encode(actual))
    assert tracing.format is Format.MUSE
    assert_holds(tracing)


@pytest.mark.parametrize("entity", ['"many"', 'SYSTEM "neighbour.txt"'])
def test_xml_entities_are_never_expanded(reading, entity):
    with pytest.raises(Refusal, match="entities"):
        reading(f"<!DOCTYPE RestingECG [<!ENTITY e {entity}>]>" + writers.muse(patient="<PatientID>&e;</PatientID>"))


def test_other_xml_is_not_an_ecg(tmp_path):
    assert identify(writers.saved(tmp_path / "a.xml", "<Report><RestingECGMeasurements/></Report>")) is None


def test_muse_may_have_a_decimal_comma_and_a_rate_exponent(reading):
    assert_holds(
        reading(writers.muse(step="5,00", rate="<SampleBase>5</SampleBase><SampleExponent>2</SampleExponent>"))
    )


def test_muse_age_comes_from_dates_when_it_is_not_stated(reading):
    dates = "<DateofBirth>12-31-1950</DateofBirth><AcquisitionDate>05-10-2021</AcquisitionDate>"
    assert reading(writers.muse(patient=dates + "<Gender>FEMALE</Gender>")).metadata == {"age": 70, "sex": "female"}


def test_muse_warns_when_a_lead_fails_its_checksum(reading):
    altered = writers.muse(kinds=["Rhythm"]).replace("<WaveFormData>\n", "<WaveFormData>AAAAAAAA", 1)
    assert "checksum fails for I:" in reading(altered).warnings[0]


def test_a_median_beat_alone_is_refused(reading, tmp_path):
    with pytest.raises(Refusal, match="no rhythm strip"):
        reading(writers.muse(kinds=["Median"]))
    with pytest.raises(Refusal, match="no rhythm strip"):
        read(dicom(tmp_path / "d", WaveformSequence=[dicom_group(microvolts(), "MEDIAN BEAT")]))


@pytest.mark.parametrize("version", ["1.03", "1.04"])
@pytest.mark.parametrize(
    ("coding", "residuals"), [("XLI", True), ("Base64", True), ("Base64", False), ("Plain", False)]
)
def test_philips_reads_in_each_version_and_coding(reading, version, coding, residuals):
    tracing = reading(writers.philips(version, coding, residuals=residuals))
    assert_holds(tracing)
    assert (tracing.format, tracing.patient_id) == (Format.PHILIPS, "P-17")
    assert tracing.metadata == {"age": 59, "sex": "female"}


@pytest.mark.parametrize("n", [1000, 5000])
def test_philips_loses_its_closing_calibration_second(reading, n):
    assert_holds(reading(writers.philips(n=n, calibration=True)), n=n)


def test_an_unknown_philips_compression_is_named(reading):
    with pytest.raises(Refusal, match="TIPS compression"):
        reading(writers.philips().replace('"XLI"', '"TIPS"'))


def test_aecg_takes_the_rhythm_series_with_its_origin_and_scale(reading):
    tracing = reading(writers.aecg())
    assert tracing.format is Format.AECG
    assert_holds(tracing)


def test_aecg_leads_recorded_one_after_another_keep_their_place_in_time(reading):
    def group(name, start_ms):
        head = f'value="{start_ms}" unit="ms"'
        return writers.aecg_set(microvolts([name]), head, 'value="2" unit="ms"', "TIME_RELATIVE")

    leads = reading(writers.aecg(group("V1", 0), group("V4", 2000))).content.leads
    gap = np.full(1000, np.nan)
    np.testing.assert_allclose(leads["V1"] * 1000, [*microvolts()["V1"], *gap], atol=1e-6)
    np.testing.assert_allclose(leads["V4"] * 1000, [*gap, *microvolts()["V4"]], atol=1e-6)


@pytest.mark.parametrize("subtract", [False, True])
@pytest.mark.parametrize("huffman", ["default", "custom", None])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_scp_reads_in_every_lossless_coding(reading, order, huffman, subtract):
    assert_holds(reading(writers.scp(order=order, huffman=huffman, subtract=subtract)))


def test_scp_gives_leads_by_code_and_the_patient(reading):
    tracing = reading(writers.scp(TWELVE[::-1], checksums=False).replace(b"SCPECG", bytes(6)))
    assert_holds(tracing)
    assert (tracing.format, tracing.patient_id, tracing.metadata) == (Format.SCP, "S-9", {"age": 1.5, "sex": "female"})


def test_scp_that_cannot_be_decoded_rightly_is_refused(reading):
    with pytest.raises(Refusal, match="bimodal"):
        reading(writers.scp(bimodal=1))
    damaged = bytearray(writers.scp())
    damaged[-500] ^= 1
    with pytest.raises(Refusal, match="checksum of section 6"):
        reading(damaged)


def test_edf_leads_may_differ_in_unit_among_other_channels(reading):
    units = ["µV", "mV", "uV"] * 4
    signals = [(name, unit, values) for (name, values), unit in zip(microvolts().items(), units, strict=True)]
    tracing = reading(writers.edf([("SpO2", "%", np.zeros(2, int)), *signals], "E-4 F 02-MAY-1951 Jane_Roe", records=2))
    assert_holds(tracing)
    assert (tracing.format, tracing.patient_id, tracing.metadata) == (Format.EDF, "E-4", {"age": 68, "sex": "female"})
    assert tracing.warnings == ("Ignored channels that are not standard leads: SpO2.",)


def test_edf_may_leave_its_length_open_but_not_overstate_it(reading):
    assert_holds(reading(writers.edf(records=-1)))
    with pytest.raises(Refusal, match="shorter than its header"):
        reading(writers.edf()[:-10])


def test_a_name_in_plain_edf_is_not_taken_for_an_id(reading):
    assert reading(writers.edf(patient="Jane Roe")).patient_id == ""


def test_bdf_reads_like_edf(tmp_path):
    import edfio

    signals = [
        edfio.BdfSignal(values.astype(float), 500, label=name, physical_dimension="uV")
        for name, values in microvolts().items()
    ]
    edfio.Bdf(signals).write(tmp_path / "b")
    assert_holds(read(tmp_path / "b"))


@pytest.mark.parametrize(
    "source",
    [
        lambda name: (f"5.6.3-9-{SCP_CODES[name]}", "?"),
        lambda name: (f"2:{SCP_CODES[name]}", "?"),
        lambda name: ("X", f"Lead {name}"),
    ],
    ids=["SCP code", "MDC code", "name"],
)
def test_dicom_scales_then_adds_the_baseline_and_skips_the_median(tmp_path, source):
    beat = dicom_group(microvolts(n=200), "", WaveformOriginality="DERIVED")
    path = dicom(
        tmp_path / "d",
        WaveformSequence=[beat, dicom_group(microvolts(TWELVE[::-1]), source=source)],
        PatientAge="093Y",
        PatientID="D-1",
    )
    tracing = read(path)
    assert_holds(tracing)
    assert (tracing.format, tracing.patient_id, tracing.metadata) == (Format.DICOM, "D-1", {"age": 90})
    assert tracing.warnings == ()


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian]
)
def test_dicom_reads_in_each_transfer_syntax(tmp_path, syntax):
    group = dicom_group(microvolts())
    if not syntax.is_little_endian:
        group.WaveformData = np.frombuffer(group.WaveformData, "<i2").byteswap().tobytes()
    assert_holds(read(dicom(tmp_path / "d", syntax, WaveformSequence=[group])))


def test_dicom_may_lack_its_preamble_and_spread_leads_over_groups(tmp_path, reading):
    groups = [dicom_group(microvolts(TWELVE[:6])), dicom_group(microvolts(TWELVE[6:]))]
    assert_holds(reading(dicom(tmp_path / "d", WaveformSequence=groups).read_bytes()[132:]))


@pytest.mark.parametrize(("padding", "gaps"), [(b"\x00\x80", 1), (b"\0\0", 0)])
def test_dicom_padding_is_a_gap_unless_it_is_zero(tmp_path, padding, gaps):
    group = dicom_group(microvolts(), WaveformPaddingValue=padding)
    group.WaveformData = padding + group.WaveformData[2:]
    assert np.isnan(read(dicom(tmp_path / "d", WaveformSequence=[group])).content.leads["I"]).sum() == gaps

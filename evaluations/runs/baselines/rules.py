"""The rule-based reader measures rate, regularity, axis and QRS width, and says only what follows from those four."""

from functools import lru_cache

from annotations.cases import storage
from annotations.cases.models import Item
from annotations.ecg.measure import Measurements, axis_class, measure
from annotations.ecg.recording import Recording
from annotations.reads.answers import Value
from annotations.studies.definitions import Kind, Measure, Option
from annotations.studies.models import Field
from annotations.tables.names import fold

_SLOW_BPM, _FAST_BPM = 60, 100
_WIDE_QRS_MS = 120


def answer(item: Item) -> dict[str, Value]:
    """The fields that it can answer. It leaves the rest, and every case without a signal, unanswered."""
    signal = next((attachment for attachment in item.case.attachments() if attachment.is_signal), None)
    if signal is None:
        return {}
    measured = measure_stored(signal.sha256)
    if measured.rate_bpm is None:
        return {}
    values = {field.slug: _value(field, item.options_of(field), measured) for field in item.task.field_list}
    return {slug: value for slug, value in values.items() if value is not None}


@lru_cache(maxsize=64)
def measure_stored(sha256: str) -> Measurements:
    """Remembered, because a case's items are asked one after another."""
    return measure(Recording.from_bytes(storage.get(sha256)))


def _value(field: Field, options: list[Option], measured: Measurements) -> Value | None:
    if field.kind == Kind.TEXT:
        return _report(measured)
    if field.kind == Kind.NUMBER:
        rate = measured.rate_bpm if fold(field.slug) == "heartrate" else None
        number = {Measure.RATE.value: measured.rate_bpm, Measure.QRS.value: measured.qrs_ms}.get(field.measure, rate)
        return None if number is None else float(round(number))
    if field.kind == Kind.LABELS:
        return _named(options, _diagnoses(measured))
    described = {"rhythm": _rhythm(measured), "axis": _axis(measured), "qrs": _qrs(measured)}.get(fold(field.slug))
    for names in ([described] if described else [], _diagnoses(measured), ["not assessable"]):
        if len(chosen := _named(options, names)) == 1:
            return chosen[0]
    return None


def _named(options: list[Option], names: list[str]) -> list[str]:
    wanted = set(map(fold, names))
    return [option.value for option in options if wanted & {*map(fold, (option.value, option.label, *option.synonyms))}]


def _rhythm(measured: Measurements) -> str | None:
    return None if measured.regular is None else "regular" if measured.regular else "irregular"


def _axis(measured: Measurements) -> str | None:
    return None if measured.axis_degrees is None else axis_class(measured.axis_degrees)


def _qrs(measured: Measurements) -> str | None:
    return None if measured.qrs_ms is None else "wide" if measured.qrs_ms >= _WIDE_QRS_MS else "narrow"


def _diagnoses(measured: Measurements) -> list[str]:
    """What the measurements suggest, under the names that vocabularies give it."""
    rate, names = measured.rate_bpm or 0, []
    if measured.regular is False:
        names += ["atrial fibrillation", "AF", "AFIB"]
    elif rate < _SLOW_BPM:
        names += ["sinus bradycardia", "SB", "SBRAD"]
    elif rate > _FAST_BPM:
        names += ["sinus tachycardia", "STACH"]
    if _axis(measured) in ("left", "right"):
        names += [f"{_axis(measured)} axis deviation"]
    if _qrs(measured) == "wide":
        names += ["conduction disturbance", "CD", "IVCD"]
    return names or ["normal ECG", "NORM", "sinus rhythm", "SR"]


def _report(measured: Measurements) -> str:
    rate = measured.rate_bpm or 0
    speed = " (bradycardia)" if rate < _SLOW_BPM else " (tachycardia)" if rate > _FAST_BPM else ""
    sentences = [f"{(_rhythm(measured) or 'unclassified').capitalize()} rhythm at {rate:.0f} bpm{speed}."]
    if measured.regular is False:
        sentences.append("Possible atrial fibrillation.")
    if axis := _axis(measured):
        wording = "Normal axis" if axis == "normal" else f"{axis.capitalize()} axis deviation"
        sentences.append(f"{wording} ({measured.axis_degrees:+.0f}°).")
    if qrs := _qrs(measured):
        sentences.append(f"{qrs.capitalize()} QRS ({measured.qrs_ms:.0f} ms).")
    return " ".join([*sentences, "P waves, ST segments and QT were not assessed."])

"""The usual names of ECG measurements, and their units."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Topic:
    """`names` are separated by commas. `related` words can stand beside an answer without changing the subject."""

    names: str
    unit: str = ""
    related: str = ""


TOPICS = [
    Topic(
        "heart rate, rate, hr, ventricular rate, vent rate, ventricular response, pulse, pulse rate, 心率, 心室率",
        "bpm",
    ),
    Topic("atrial rate, flutter rate, flutter waves, sinus rate, p rate, 心房率, 房率", "bpm"),
    Topic("respiratory rate, sampling rate", "bpm"),
    Topic(
        "rhythm, heart rhythm, cardiac rhythm, ventricular rhythm, regularity, rhythm regularity, 心律, 节律",
        related="sinus r rr interval intervals ventricular response complex tachycardia bradycardia beats pattern rate",
    ),
    Topic(
        "axis, qrs axis, cardiac axis, heart axis, electrical axis, frontal axis, frontal plane axis, 电轴, 心电轴",
        "°",
        "deviation deviated shifted towards toward frontal plane",
    ),
    Topic("p axis, p wave axis", "°"),
    Topic("t axis, t wave axis", "°"),
    Topic("p wave, p wave morphology, p波", "ms", "morphology sinus upright shape"),
    Topic("pr, pr interval, p-r interval, pq, pq interval, pr间期", "ms", "duration"),
    Topic("rr, r-r, rr interval, r-r interval, rr间期", "ms"),
    Topic(
        "qrs, qrs complex, qrs complexes, qrs duration, qrs width, qrs interval, qrsd, qrs波, qrs波群, qrs时限",
        "ms",
        "complex complexes duration width morphology",
    ),
    Topic("qt, qt interval, qt间期", "ms", "duration"),
    Topic("qt dispersion", "ms"),
    Topic("qtc, qtc interval, corrected qt, corrected qt interval, qt corrected, qtc间期", "ms", "duration"),
    Topic(
        "st/t, st-t, st/t changes, st-t changes, st/t wave, st-t wave, st-t segment, st/t segment, st-t wave changes, "
        "st segment and t wave, st segment/t wave, st and t wave, repolarisation, repolarization, st-t改变",
        related="morphology",
    ),
    Topic("st, st segment, st段", related="morphology"),
    Topic("t wave, t波", related="morphology"),
    Topic("q wave, q波"),
    Topic("ef, lvef, ejection fraction, left ventricular ejection fraction, 射血分数", "%"),
]


@dataclass(frozen=True)
class Unit:
    dimension: str
    size: Fraction = Fraction(1)


UNITS = {
    spelling: unit
    for spellings, unit in {
        "bpm,b.p.m,beats per minute,beats per min,beats a minute,beats/min,beats/minute,/min,/minute,per minute,"
        "次/分,次/分钟,次/min,次每分钟": Unit("rate"),
        "hz": Unit("rate", Fraction(60)),
        "ms,msec,msecs,millisecond,milliseconds,毫秒": Unit("time"),
        "s,sec,secs,second,seconds,秒": Unit("time", Fraction(1000)),
        "°,deg,degree,degrees,度": Unit("angle"),
        "mv,millivolt,millivolts,毫伏": Unit("voltage", Fraction(1000)),
        "uv,μv,microvolt,microvolts": Unit("voltage"),
        "mm,millimetres,millimeters,毫米": Unit("length"),
        "cm,厘米": Unit("length", Fraction(10)),
        "%,percent,per cent,pct": Unit("share"),
        "mm/s,mm/sec": Unit("paper speed"),
        "mm/mv": Unit("gain"),
        "mmhg,mm hg": Unit("pressure"),
    }.items()
    for spelling in spellings.split(",")
}

"""Which question a name in a reply refers to, and the usual names and units of ECG measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from evaluations.parsing.questions import Question
from evaluations.parsing.words import LABEL_FILLER, Phrases, phrase, plain, stem, words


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


Name = tuple[str, ...]

ANSWER = ("answer",)
_ANSWER_NAMES = {phrase(name) for name in ["answer", "ans", "答案", "正确答案", "最终答案", "答"]}
_CONCLUSIONS = {phrase(name) for name in ["diagnosis", "impression", "conclusion", "interpretation", "诊断", "结论"]}
_TOPIC_NAMED = {phrase(name): topic for topic in TOPICS for name in topic.names.split(",")}
_LABEL_FILLER = frozenset(map(stem, LABEL_FILLER))
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z][a-z])")
_BRACKETED = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")


@dataclass(frozen=True)
class Label:
    """The words before a colon, without decoration, and the unit that they state, as in "QT (s)" or "qt_ms"."""

    text: str = ""
    whole: Name = ()
    name: Name = ()
    unit: str = ""

    @property
    def is_conclusion(self) -> bool:
        return self.name in _CONCLUSIONS


@lru_cache(maxsize=1024)
def read_label(text: str) -> Label:
    spaced = _CAMEL_HUMP.sub(" ", _BRACKETED.sub(" ", text))
    name = tuple(word for word in phrase(spaced) if word not in _LABEL_FILLER)
    notes = [(round_ or square).lower().removeprefix("in ") for round_, square in _BRACKETED.findall(plain(text))]
    unit = next((note for note in notes if note in UNITS), "")
    if len(name) > 1 and name[-1] in UNITS:
        name, unit = name[: -2 if name[-2] == "in" else -1], name[-1]
    name = name[2:] if name[:2] == ("最", "终") else name
    return Label(text, phrase(text), ANSWER if name in _ANSWER_NAMES else name, unit)


class AskedField:
    """A question among the others that were asked with it."""

    def __init__(self, question: Question, questions: Sequence[Question]) -> None:
        self.question = question
        self.others = [other for other in questions if other.slug != question.slug]
        self.alone = question.kind != "text" and all(other.kind == "text" for other in self.others)
        self.topic = _topic(question)
        self.related = words(self.topic.related if self.topic else "")
        labels = _labels(question)
        self.unit = plain(question.unit).lower() or labels[0].unit or (self.topic.unit if self.topic else "")

        # A shared name is safe only between a number and a category, such as QTc in ms and QTc normal or prolonged.
        rivals = [other for other in self.others if (other.kind == "number") == (question.kind == "number")]
        self._exact = {label.whole for label in labels} - {phrase(other.slug) for other in self.others}
        self._exact.add(phrase(question.slug))
        self._taken = {phrase(other.slug) for other in rivals} - self._exact
        self._names = _names(question).difference(*map(_names, rivals))

        named = dict.fromkeys([*_TOPIC_NAMED, *(name for other in self.others for name in _names(other))], False)
        named |= dict.fromkeys(self._taken, False)
        self.subjects = Phrases(named | dict.fromkeys(self._names | self._exact, True))

    def owns(self, label: Label) -> bool:
        if not label.whole or label.whole in self._taken or any(label.text == other.slug for other in self.others):
            return False
        return label.whole in self._exact or label.name in self._names or (self.alone and label.name == ANSWER)

    def is_for_another(self, label: Label) -> bool:
        return not self.owns(label) and any(label.name in _names(other) for other in self.others)

    def knows(self, label: Label) -> bool:
        names = self.subjects.meanings
        return label.whole in names or label.name in names or label.name == ANSWER or label.is_conclusion


def unit_named(spelling: str) -> Unit | None:
    """A unit that is not in the table converts to nothing but itself."""
    return UNITS.get(spelling, Unit(spelling)) if spelling else None


def usual_unit(name: Name) -> Unit | None:
    return unit_named(_TOPIC_NAMED[name].unit) if name in _TOPIC_NAMED else None


def _labels(question: Question) -> list[Label]:
    return [read_label(name) for name in (question.slug, question.name) if name]


def _topic(question: Question) -> Topic | None:
    return next((_TOPIC_NAMED[label.name] for label in _labels(question) if label.name in _TOPIC_NAMED), None)


@lru_cache(maxsize=256)
def _names(question: Question) -> frozenset[Name]:
    topic = _topic(question)
    usual = [name for name, named in _TOPIC_NAMED.items() if named is topic]
    return frozenset(filter(None, [*(label.name for label in _labels(question)), *usual]))

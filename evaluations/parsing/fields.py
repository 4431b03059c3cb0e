"""Which question a name in a reply refers to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from evaluations.parsing.questions import Question
from evaluations.parsing.topics import TOPICS, UNITS, Topic, Unit
from evaluations.parsing.vocabulary import LABEL_FILLER, words
from evaluations.parsing.words import Phrases, phrase, plain, stem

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


class Field:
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

"""Weighs a reply's statements about one closed field: final over earlier, labelled over prose."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from evaluations.parsing.fields import ANSWER, AskedField
from evaluations.parsing.quantities import NumberReader, Span, narrowest
from evaluations.parsing.questions import UNCLEAR, Unclear, Value
from evaluations.parsing.selections import OptionReader
from evaluations.parsing.statements import Passage, Scope, Statement, passages

Reading = frozenset[int] | Span | Unclear | None

_WITHHELD = re.compile(
    r"\b(?:cannot|unable|unknown|unclear|uncertain|indeterminate|undetermined|null|n/a|not \w+able|not sure)\b|无法",
    re.IGNORECASE,
)


def read_answer(field: AskedField, statements: list[Statement], trust_prose: bool) -> Value | None:
    reader = _AnswerReader(field, trust_prose)
    stages = [list(stage) for _, stage in groupby(statements, lambda statement: statement.stage)]
    reading = next((each for each in map(reader.read, reversed(stages)) if each is not None), None)
    if isinstance(reading, frozenset):
        values = [field.question.options[place].value for place in sorted(reading)]
        return values if field.question.kind == "labels" else values[0]
    return reading.middle if isinstance(reading, Span) else None


class _AnswerReader:
    def __init__(self, field: AskedField, trust_prose: bool) -> None:
        self._field = field
        self._kind = field.question.kind
        self._trust_prose = trust_prose
        self._reader = NumberReader(field) if self._kind == "number" else OptionReader(field)

    def read(self, statements: list[Statement]) -> Reading:
        own = [statement for statement in statements if self._field.owns(statement.label)]
        if not own and self._kind == "choice" and self._field.alone and not self._field.topic:
            own = [each for each in statements if each.label.is_conclusion and self._labelled(each) is not None]
        readings = [reading for statement in own if (reading := self._labelled(statement)) is not None]
        if readings:
            return self._challenged(_agreed(readings), statements, own)
        if own and (self._kind == "labels" or any(statement.label.name == ANSWER for statement in own)):
            return UNCLEAR
        if not self._trust_prose:
            return None
        # Once the field's own line has failed to answer, only a sentence that names the field can.
        return self._reader.read([passage for each in statements for passage in self._prose(each, strict=bool(own))])

    def _labelled(self, statement: Statement) -> Reading:
        if statement.exact is not None:
            return statement.exact
        reading = self._reader.read(passages(statement, Scope.OWN))
        return UNCLEAR if reading is None and _WITHHELD.search(statement.text) else reading

    def _prose(self, statement: Statement, strict: bool = False) -> list[Passage]:
        if self._field.owns(statement.label) or statement.exact is not None:
            return []
        return passages(
            statement, Scope.ANOTHER if strict or self._field.is_for_another(statement.label) else Scope.OPEN
        )

    def _challenged(self, reading: Reading, statements: list[Statement], own: list[Statement]) -> Reading:
        """A labelled answer stands unless the reply goes on to take it back, or to add to a list of labels."""
        first = next(index for index, statement in enumerate(statements) if statement is own[0])
        for previous, statement in pairwise(statements[first:]):
            continues = statement.attached and not statement.label.text and self._field.owns(previous.label)
            prose = self._prose(statement)
            if prose and prose[0].retracts and self._field.owns(previous.label):
                return UNCLEAR
            for passage in prose:
                adds = self._kind == "labels" and (
                    continues or statement.label.is_conclusion or "also" in passage.text.lower()
                )
                if not (adds or passage.revises):
                    continue
                other = self._reader.read([passage])
                repeats = isinstance(other, frozenset) and isinstance(reading, frozenset) and other <= reading
                if other not in (None, UNCLEAR) and not repeats and _agreed([reading, other]) is UNCLEAR:
                    return UNCLEAR
        return reading


def _agreed(readings: Sequence[Reading]) -> Reading:
    spans = [reading for reading in readings if isinstance(reading, Span)]
    if len(spans) == len(readings):
        return narrowest(spans)
    return readings[0] if len(set(readings)) == 1 else UNCLEAR

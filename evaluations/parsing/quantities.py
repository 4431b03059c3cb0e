"""Reads the number that a stretch of text gives for a field."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from evaluations.parsing.fields import UNITS, AskedField, Unit, unit_named, usual_unit
from evaluations.parsing.questions import UNCLEAR, Unclear
from evaluations.parsing.statements import Passage, Scope
from evaluations.parsing.words import CONNECTIVES, FILLER, GENERIC, split_words, stem

_WINDOW = 120
_NUMBER = r"(?:(?:(?<![\d)])[+-]|minus |negative |负)?(?:\d++(?:[.,]\d++)*+|\.\d++)(?:e[+-]?\d{1,3}(?!\d))?)"
_BRACKETED = re.compile(r"\([^()]*\)")
_CLAUSE_START = re.compile(r"[,;(]| - |\b(?:and|but|with|while|which|so)\b")
_OPERAND_BEFORE = re.compile(
    r"(?:[\d)][a-z ]{0,16}[/×÷^]|\d ?[x+]|\d:|[√±]|\+/-|divided by|multiplied by|times|\bby|\bleads?"
    r"|hundred and) ?\(?$"
)
_OPERAND_AFTER = re.compile(r" ?(?:[/×÷^x+] ?[\d(√]|[/×÷]|divided|multiplied|times|out of)|:\d|-[a-z]")
_RESULT = re.compile(r"(?:[/×÷]|\d ?x\b|\dx)[^=≈,;]*[=≈] ?~?$")
_BOUND_BEFORE = re.compile(
    r"(?:(?<![-=])>|[<≤≥]|[<>]=|\b(?:than|over|under|above|below|least|most|up to|exceeds?|exceeding"
    r"|upwards of|excess of|within|max|maximum|min|minimum)|[大小高低]于|超过|至少|不足) ?(?:about |approximately |~)?$"
)
_BOUND_AFTER = re.compile(
    r"\+| ?(?:or|and) (?:more|less|higher|lower|above|below|over|under|faster|slower|greater)|以[上下]"
)
_NOT_CLAIMED = re.compile(
    r"\b(?:not|if|would be (?!about|approx)|previous\w*|prior|earlier|typical\w*|usual\w*|generally|yesterday"
    r"|predicted|aim|goal|assume|suppose|should (?!be)|limit|threshold|cut-?off|reference|target|set (?:at|to)"
    r"|programmed|rather than|instead of|a normal \w+ ?\w* is)\b|参考|不是"
)
_ILLUSTRATES = re.compile(r"\b(?:example|for instance)\b|例如")
_ATRIAL = re.compile(r"\batrial\b(?! (?:fib|flutter|tach))|\b(?:sinus|sa) node")
_NORMAL = re.compile(r"\b(?:normal|normally|adults?|healthy|resting|within)\b|正常")
_RUNS_ON = re.compile(r" ?,? ?(?:or|vs|versus|或) (?!so\b)|[ -]\d")
_CHANGE = re.compile(r"\b(?!rang|var[iy]|fluctuat)(?:\w+(?:s|ed|ing)|rose|fell|went) from $")


@dataclass(frozen=True)
class Span:
    """A range, or a single number as a range of no width."""

    low: float
    high: float

    @property
    def middle(self) -> float:
        return self.low if self.low == self.high else float((Decimal(repr(self.low)) + Decimal(repr(self.high))) / 2)


def narrowest(spans: list[Span]) -> Span | Unclear:
    """The span that lies within all the others: "70-75" and "72" are one answer, but "70" and "72" are two."""
    inner = min(spans, key=lambda span: span.high - span.low)
    return inner if all(span.low <= inner.low and inner.high <= span.high for span in spans) else UNCLEAR


@dataclass(frozen=True)
class _Subject:
    start: int
    end: int
    own: bool
    unit: Unit | None


class NumberReader:
    def __init__(self, asked: AskedField) -> None:
        self._field = asked
        self._unit = unit_named(asked.unit)
        spellings = "|".join(map(re.escape, sorted({*UNITS, asked.unit} - {""}, key=len, reverse=True)))
        unit = rf"(?:{spellings})(?![a-z])"
        self._quantity = re.compile(
            rf"(?P<between>between (?:about |approximately )?)?(?<![a-z\d.])(?P<low>{_NUMBER})"
            rf"(?:(?: ?(?P<low_unit>{unit}))? ?(?P<link>-|~|to|至|到|(?(between)and|-)) ?(?P<high>{_NUMBER}))?"
            rf"(?: ?(?:±|\+/-) ?[\d.]++)?(?: ?(?P<unit>{unit}))?"
        )
        # Beats per minute need no name, since little else is counted in them.
        other_units = [unit_named(AskedField(other, []).unit) for other in asked.others if other.kind == "number"]
        is_heart_rate = asked.topic is not None and asked.topic.names.startswith("heart rate")
        self._told_by_unit = is_heart_rate and self._unit == UNITS["bpm"] and self._unit not in other_units

    def read(self, passages: list[Passage]) -> Span | Unclear | None:
        found = [each for passage in dict.fromkeys(passages) for each in self._candidates(passage)]
        if not found:
            return None
        best = min(rank for rank, _ in found)
        spans = [span for rank, span in found if rank == best]
        return UNCLEAR if UNCLEAR in spans else narrowest([span for span in spans if isinstance(span, Span)])

    def _candidates(self, passage: Passage) -> Iterator[tuple[int, Span | Unclear]]:
        """Each number given for the field, ranked: plain ones, then those in brackets, then bounds."""
        text = passage.text.lower()
        matches = list(self._quantity.finditer(text))
        subjects = self._subjects(text) if matches else []
        starts = [subject.start for subject in subjects]
        for match in matches:
            start, end = match.span()
            before, after = text[max(0, start - _WINDOW) : start], text[end : end + _WINDOW]
            if _OPERAND_BEFORE.search(before[-30:]) or _OPERAND_AFTER.match(after):
                continue
            at = bisect_left(starts, start)
            unit = unit_named(match["unit"] or match["low_unit"] or "")
            if not self._is_given(match, unit, subjects[max(0, at - 6) : at], subjects[at : at + 1], passage.scope):
                continue
            outside = _BRACKETED.sub("", before)
            is_norm = match["high"] and (_NORMAL.search(outside) or _NORMAL.search(_CLAUSE_START.split(after)[0]))
            is_supposed = _ILLUSTRATES.search(outside) or after.startswith(" would")
            if is_norm or is_supposed or _NOT_CLAIMED.search(_CLAUSE_START.split(outside)[-1]):
                continue
            if _BOUND_BEFORE.search(before[-30:]) or _BOUND_AFTER.match(after):
                yield 2, UNCLEAR
            elif (_RUNS_ON.match(after) and not unit) or (match["high"] and _CHANGE.search(before)):
                yield 0, UNCLEAR
            else:
                yield int("(" in outside), self._span(match, unit or self._labelled_unit(passage, before), before)

    def _subjects(self, text: str) -> list[_Subject]:
        words = split_words(text)
        stems = [stem(word.text) for word in words]
        return [
            _Subject(words[start].start, words[end - 1].end, own, usual_unit(tuple(stems[start:end])))
            for start, end, own in self._field.subjects.find(stems)
        ]

    def _is_given(
        self, match: re.Match[str], unit: Unit | None, earlier: list[_Subject], later: list[_Subject], scope: Scope
    ) -> bool:
        """Whether a number is this field's, and not that of something else in the sentence."""
        text, (start, end) = match.string, match.span()
        if unit and self._unit and unit.dimension != self._unit.dimension:
            return False
        counted = re.match(r" ?([a-z]++)(?!:? \d)", text[end : end + 30])
        describes = counted and counted[1] not in CONNECTIVES | GENERIC
        if not unit and describes and (self._unit or scope is not Scope.OWN):
            return False
        by_unit = bool(unit) and self._told_by_unit
        if by_unit:
            earlier = [each for each in earlier if each.own or each.unit == UNITS["bpm"]]
        subject = earlier[-1] if earlier and start - earlier[-1].end < _WINDOW else None
        while (
            subject and not subject.own and "(" in text[: subject.start][-_WINDOW:] and ")" in text[subject.end : start]
        ):
            earlier = earlier[:-1]
            subject = earlier[-1] if earlier else None
        since = _BRACKETED.sub("", text[max(subject.end if subject else 0, start - _WINDOW) : start])
        *clauses, clause = _CLAUSE_START.split(since)
        linked = bool(_RESULT.search(since)) or _only_links(clause)

        if later and later[0].start - end <= 1 and (clauses or not subject) and later[0].unit == self._unit:
            return later[0].own
        if subject and not subject.own:
            return scope is Scope.OWN and bool(clauses) and (by_unit or "correct" in clause)
        if by_unit and (_ATRIAL.search(clause) or text.startswith(" (atrial)", end)):
            return False
        if subject:
            return by_unit or linked or (bool(unit) and not clauses)
        if scope is Scope.OWN:
            return by_unit or linked
        return by_unit or (scope is Scope.OPEN and self._field.alone and _only_links(since) and not describes)

    def _labelled_unit(self, passage: Passage, before: str) -> Unit | None:
        noted = re.search(r"\((?:in )?([^()]+)\)\W*$", before)
        return unit_named(noted[1] if noted and noted[1] in UNITS else passage.unit)

    def _span(self, match: re.Match[str], unit: Unit | None, before: str) -> Span | Unclear:
        low, high = _number(match["low"]), _number(match["high"] or match["low"])
        low_unit = unit_named(match["low_unit"] or "") or unit
        if low is None or high is None or low_unit != unit:
            return UNCLEAR
        if match["link"] == "-" and (low < 0 < high or abs(high) < abs(low)):
            return UNCLEAR  # A subtraction, or a sign that cannot be told from a dash.
        if self._unit == UNITS["°"] and low > 0 and "left" in match.string:
            return UNCLEAR  # The word may stand for the sign.
        if self._unit and not _is_plausible(low, unit, self._unit, before):
            return UNCLEAR
        if unit and self._unit:
            ratio = unit.size / self._unit.size
            low, high = (each * ratio.numerator / ratio.denominator for each in (low, high))
        span = Span(*sorted((float(low), float(high))))
        return span if math.isfinite(span.low) and math.isfinite(span.high) else UNCLEAR


def _is_plausible(number: Decimal, unit: Unit | None, asked: Unit, before: str) -> bool:
    """False where the unit is another kind, where a bare number looks like another unit, or a dash may be a sign."""
    if asked == UNITS["°"] and before.endswith("- "):
        return False
    if asked == UNITS["bpm"] and number < 0 and before:
        return False
    if unit:
        return unit.dimension == asked.dimension
    if asked in (UNITS["ms"], UNITS["%"]):
        return not 0 < number < (3 if asked == UNITS["ms"] else 1)
    return asked != UNITS["s"] or number < 40


def _number(text: str) -> Decimal | None:
    text = re.sub("minus |negative |负", "-", text)
    if len(text) > 40 or not re.fullmatch(r"[^.,]*[.,]?[^.,]*", text) or re.search(r"^[+-]?[1-9]\d{0,2},\d{3}$", text):
        return None
    return Decimal(text.replace(",", "."))


def _only_links(text: str) -> bool:
    return all(
        word.text in FILLER or word.text in GENERIC or word.text.endswith("ly") or not word.text[0].isalnum()
        for word in split_words(text)
    )

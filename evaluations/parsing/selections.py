"""Reads which options a stretch of text selects."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from evaluations.parsing.fields import AskedField
from evaluations.parsing.mentions import Mention, find_mentions, option_phrases
from evaluations.parsing.questions import UNCLEAR, Unclear
from evaluations.parsing.stance import CLOSED_BRACKETS, Stance, stance_of
from evaluations.parsing.statements import Passage, Scope
from evaluations.parsing.words import CONNECTIVES, FILLER, GENERIC, RECORDING, Word, split_words, stem

# Rules look this many words back and ahead, which keeps the work linear.
_BEFORE, _AFTER = 40, 20
_MOST_MENTIONS = 300
_GENERIC = frozenset(map(stem, GENERIC))
_NOTHING = re.compile(
    r"(?:none|nothing)(?: of (?:the above|these|them|the \w+))?(?: appl\w+)?(?:\W*$| ?[(,;-])|\[ ?\]\W*$|无\W*$",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"(?:is|are|does|do|what|which|could|can|would|should|how)\b.*\?$", re.IGNORECASE)
_CLAUSE_START = re.compile(r"(?<!\S)(?:[,;(-]|and|but|(?:al)?though|yet|with|so|which|- >)(?!\S)")
_STANDS_ALONE = re.compile(r"$|[^\w/¤¥]|and\b|with\b(?! [¤¥])|because\b")
_MERELY_ADVERB = re.compile(r"(?:at|around|on|now|about|between|in)\b")
_SHADES_INTO = re.compile(r"(?:to|/) (?!the\b)[a-z§]")


@dataclass
class Selection:
    """What one or more sentences say of the options, by place."""

    affirmed: set[int] = field(default_factory=set)
    denied: set[int] = field(default_factory=set)
    doubted: set[int | None] = field(default_factory=set)
    bracketed: set[int] = field(default_factory=set)
    opposed: set[int] = field(default_factory=set)  # Directly after "not".
    says_none: bool = False
    by_letter: bool = False
    bare: bool = False  # It holds options and nothing else of substance.


class OptionReader:
    def __init__(self, asked: AskedField) -> None:
        self._field = asked
        self._question = asked.question
        self._shared = {name for other in asked.others for name in option_phrases(other).meanings}
        self._neutral = asked.related | {"limits", "limit", "range"} | (frozenset() if asked.topic else RECORDING)
        self._seen: dict[Passage, Selection] = {}

    def read(self, passages: list[Passage]) -> frozenset[int] | Unclear | None:
        selections = [self.select(passage) for passage in passages]
        if any(each.affirmed and then.retracts for each, then in zip(selections, passages[1:], strict=False)):
            return UNCLEAR
        if self._question.kind == "labels":
            return self._labels(selections)
        if any(each.says_none for each in selections[:1]):
            return UNCLEAR
        # An answer on its own at the start or end outweighs the options that its explanation goes through.
        if selections and (selections[0].bare or selections[-1].bare):
            selections = [
                each
                for each, passage in zip(selections, passages, strict=True)
                if each.bare or passage.revises or (each.by_letter and passage.scope is not Scope.OWN)
            ]
        return self._choice(selections)

    def select(self, passage: Passage) -> Selection:
        if passage not in self._seen:
            self._seen[passage] = Selection() if _QUESTION.match(passage.text) else self._select(passage)
        return self._seen[passage]

    def _choice(self, selections: list[Selection]) -> frozenset[int] | Unclear | None:
        chosen = _union(each.affirmed for each in selections) or _union(each.bracketed for each in selections)
        denied = _union(each.denied for each in selections)
        if len(chosen) > 1 or chosen & denied or any(each.doubted - chosen for each in selections):
            return UNCLEAR
        if (
            not chosen
            and len(self._question.options) == 2
            and len(denied) == 1
            and any(each.opposed for each in selections)
        ):
            return frozenset({0, 1} - denied)
        return frozenset(chosen) or None

    def _labels(self, selections: list[Selection]) -> frozenset[int] | Unclear | None:
        chosen = _union(each.affirmed | each.bracketed for each in selections)
        says_none = any(each.says_none for each in selections)
        echoed = len(chosen) == len(self._question.options) > 2 and not any(each.by_letter for each in selections)
        if (
            echoed
            or any(each.doubted - chosen or each.denied & chosen for each in selections)
            or (says_none and chosen)
        ):
            return UNCLEAR
        return frozenset(chosen) if chosen or says_none else None

    def _select(self, passage: Passage) -> Selection:
        words = split_words(passage.text)
        mentions = find_mentions(self._question, words)
        if not mentions:
            return Selection(says_none=passage.scope is not Scope.ANOTHER and self._says_none(passage))
        lists_all = len({mention.place for mention in mentions}) == len(self._question.options) > 1
        if len(mentions) > _MOST_MENTIONS or (lists_all and " | " in passage.text):
            return Selection(doubted={None})
        shape, spots = self._shape(words, mentions, passage.scope)
        selection = Selection(says_none=mentions[0].start > 0 and self._says_none(passage))
        for index, (mention, spot) in enumerate(zip(mentions, spots, strict=True)):
            before, after = " ".join(shape[max(0, spot - _BEFORE) : spot]), " ".join(shape[spot + 1 : spot + _AFTER])
            generic = self._is_generic(mention)
            if not self._is_about_field(mention, before, after, passage.scope):
                continue
            stance = stance_of(before, after, generic)
            if stance is Stance.AFFIRMED and (_disagrees(mentions, index) or (generic and _SHADES_INTO.match(after))):
                selection.doubted.add(None)
            elif stance is Stance.DOUBTED or (stance is Stance.AFFIRMED and mention.place is None):
                selection.doubted.add(mention.place)
            elif stance is Stance.DENIED and mention.place is not None:
                selection.denied.add(mention.place)
                if generic and re.search(r"(?:^|[:¤]|is|are) not$", before):
                    selection.opposed.add(mention.place)
            elif stance is Stance.AFFIRMED and mention.place is not None:
                explains = generic and before.count("(") > before.count(")")
                (selection.bracketed if explains else selection.affirmed).add(mention.place)
                selection.by_letter |= mention.is_letter
        selection.bare = bool(selection.affirmed) and self._is_filler(CLOSED_BRACKETS.sub("", " ".join(shape)), "¥")
        return selection

    def _says_none(self, passage: Passage) -> bool:
        whole = passage.scope is Scope.OWN or (self._field.alone and len(passage.text) < 30)
        return whole and bool(_NOTHING.match(passage.text))

    def _shape(self, words: list[Word], mentions: list[Mention], scope: Scope) -> tuple[list[str], list[int]]:
        """The sentence as the stance rules see it, and where in it each mention is."""
        stems = [stem(word.text) for word in words]
        marks: dict[int, tuple[int, str]] = {}
        for mention in mentions:
            marks[mention.start] = (mention.end, "§")
            stems[mention.start : mention.end] = ["§"] * (mention.end - mention.start)
        for start, end, own in self._field.subjects.find(stems):
            if own or not self._field.related.issuperset(stems[start:end]):
                marks[start] = (end, "¤" if own else "¥")
        shape = ["¤", ":"] if scope is Scope.OWN else []
        spots, index = {}, 0
        while index < len(words):
            spots[index] = len(shape)
            index, mark = marks.get(index, (index + 1, words[index].text.casefold()))
            shape.append(mark)
        return shape, [spots[mention.start] for mention in mentions]

    def _is_generic(self, mention: Mention) -> bool:
        name = mention.name
        if not name:
            return False
        lone_adjective = self._field.topic and len(name) == 1 and self._question.kind == "choice" and len(name[0]) > 4
        common = all(word in _GENERIC or word in CONNECTIVES or word.isdigit() for word in name)
        return (
            common or bool(lone_adjective) or name in self._shared or self._field.subjects.meanings.get(name) is False
        )

    def _is_about_field(self, mention: Mention, before: str, after: str, scope: Scope) -> bool:
        before = CLOSED_BRACKETS.sub("", before)
        subject_at = max(before.rfind("¤"), before.rfind("¥"))
        named = before[subject_at : subject_at + 1] == "¤"
        if not self._is_generic(mention):
            unambiguous = self._field.alone or (self._question.kind == "choice" and not mention.is_letter)
            return scope is Scope.OWN or named or (scope is Scope.OPEN and unambiguous)

        # "No", "ST" and their like are everyday words too, and are options only where nothing follows.
        word = mention.name[0] if len(mention.name) == 1 else ""
        everyday = (
            word in CONNECTIVES
            or word in ("none", "是", "否", "有", "无")
            or mention.name in self._field.subjects.meanings
        )
        if (everyday and not _STANDS_ALONE.match(after)) or (word == "right" and _MERELY_ADVERB.match(after)):
            return False
        if mention.name in self._field.subjects.meanings and (after.startswith(":") or before.endswith("the")):
            return False
        follower = next((each for each in after.split() if each not in self._neutral and each not in GENERIC), "")
        if follower == "¤":
            return True
        if follower == "¥" or (follower.isascii() and follower.isalpha() and follower not in CONNECTIVES):
            return False

        since = before[subject_at + 1 :]
        clause = _CLAUSE_START.split(since)[-1]
        if not self._is_filler(clause):
            return False
        if subject_at >= 0:
            return named or (
                scope is Scope.OWN and since.removesuffix(clause).endswith((",", ";")) and _is_adverbial(clause)
            )
        if scope is Scope.OWN:
            return True
        return scope is Scope.OPEN and self._field.alone and (not self._field.topic or self._is_filler(since))

    def _is_filler(self, shape: str, *barred: str) -> bool:
        return all(
            word not in barred
            and (
                not word.isalpha()
                or word in FILLER
                or word in self._neutral
                or word.endswith("ly")
                or word in ("ms", "不")
            )
            for word in shape.split()
        )


def _disagrees(mentions: list[Mention], index: int) -> bool:
    """Whether a letter is followed by the text of another option."""
    letter, text = mentions[index], mentions[min(index + 1, len(mentions) - 1)]
    return letter.is_letter and not text.is_letter and text.start - letter.end <= 1 and text.place != letter.place


def _is_adverbial(clause: str) -> bool:
    return all(word.endswith("ly") for word in clause.split())


def _union(sets: Iterable[set[int]]) -> set[int]:
    return set().union(*sets)

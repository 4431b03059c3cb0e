"""Reads a model's reply. docs/parsing.md lists the rules."""

import re
from collections.abc import Sequence
from functools import lru_cache

from annotations.tables.names import clean
from evaluations.parsing.answers import read_answer
from evaluations.parsing.fields import Field
from evaluations.parsing.instructions import remove_echo
from evaluations.parsing.questions import Question, Value
from evaluations.parsing.refusals import asks_for_the_case, declines_without_reading, only_declines, only_illustrates
from evaluations.parsing.sections import take_texts
from evaluations.parsing.statements import split_statements
from evaluations.parsing.words import plain

# Raise it with any change that could read a stored reply differently.
PARSER_VERSION = 2

# Far longer than any real answer. Of a reply that runs on beyond twice this, only labelled lines at the ends are read.
_RUNAWAY_END = 25_000

_REASONING_TAG = re.compile(r"[<\[◁](/?)(?:think|thinking|thought|reasoning|scratchpad)[>\]▷]", re.IGNORECASE)


def parse_reply(text: str, questions: Sequence[Question]) -> dict[str, Value]:
    """The value of each field that the reply answers beyond doubt, by slug. The others are left out."""
    reply = remove_echo(strip_reasoning(re.sub(r"\r\n?", "\n", clean(text))))
    if not reply:
        return {}
    if len(questions) == 1 and questions[0].kind == "text":
        return {questions[0].slug: reply}
    fields = _fields(tuple(questions))
    ran_away = len(reply) > 2 * _RUNAWAY_END
    texts, rest = take_texts(_both_ends(reply) if ran_away else reply, fields)
    prose = plain(rest)
    statements = [] if only_illustrates(prose) else split_statements(rest, fields)
    trust_prose = not (ran_away or declines_without_reading(prose) or asks_for_the_case(prose))
    values: dict[str, Value] = {}
    for field in fields:
        slug = field.question.slug
        if field.question.kind == "text":
            value: Value | None = reply if ran_away else texts.get(slug, reply) or None
        else:
            value = read_answer(field, statements, trust_prose)
        if value is not None:
            values[slug] = value
    return values


def strip_reasoning(text: str) -> str:
    """The text outside think blocks. An unclosed block runs to the end, and an unopened one from the start."""
    kept: list[str] = []
    position = depth = 0
    for tag in _REASONING_TAG.finditer(text):
        if not tag[1]:
            if not depth:
                kept.append(text[position : tag.start()])
            depth = 1
        elif depth:
            depth = 0
        else:
            kept.clear()
        position = tag.end()
    if not depth:
        kept.append(text[position:])
    return "\n".join(filter(None, map(str.strip, kept)))


def is_refusal(text: str) -> bool:
    """True only for a short reply that declines and offers no answer. A disclaimer before a reading is no refusal."""
    return only_declines(strip_reasoning(text))


@lru_cache(maxsize=256)
def _fields(questions: tuple[Question, ...]) -> tuple[Field, ...]:
    return tuple(Field(question, questions) for question in questions)


def _both_ends(text: str) -> str:
    """The whole lines at the start and at the end."""
    return text[:_RUNAWAY_END].rpartition("\n")[0] + "\n\n" + text[-_RUNAWAY_END:].partition("\n")[2]

"""The formats that prompts ask for, lines or JSON: writing the request and an answer, and reading such lines."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from annotations.tables.names import fold
from evaluations.parsing.questions import Option, Question, Value

_REQUEST = "End your reply with these lines, replacing each <...> with your answer."
_HEADING = "Final answer"
_PLACEHOLDER = re.compile(
    r"<(?:exactly one of|all that apply|the one letter|the letters|one number|free text)\b.*", re.IGNORECASE
)
_NOTHING = "[]"


def format_instructions(questions: Sequence[Question]) -> str:
    """The text to put after a task's prompt."""
    if not questions or (len(questions) == 1 and questions[0].kind == "text"):
        return ""
    lines = [f"{question.slug}: <{_one_line(_placeholder(question))}>" for question in _texts_last(questions)]
    return "\n".join([_REQUEST, "", _HEADING, *lines])


def format_answer(questions: Sequence[Question], values: Mapping[str, Value]) -> str:
    """A reply that gives these values, as `format_instructions` asks."""
    if len(questions) == 1 and questions[0].kind == "text":
        return str(values.get(questions[0].slug, ""))
    answered = [question for question in _texts_last(questions) if question.slug in values]
    return "\n".join(f"{question.slug}: {_written(question, values[question.slug])}" for question in answered)


def remove_echo(text: str) -> str:
    """The reply without the lines that only repeat the instructions."""
    lines = [line for line in text.split("\n") if _REQUEST not in line and not _PLACEHOLDER.search(line)]
    rest = "\n".join(lines).strip()
    return "" if rest == _HEADING else rest


def read_exact(question: Question, text: str) -> frozenset[int] | None:
    """The places of the options, if the text is nothing but options. This holds whatever characters they contain."""
    spellings = _spellings(question)

    def place_of(part: str) -> int | None:
        return spellings.get(part.strip(), spellings.get(fold(part)))

    if len(text) > sum(len(spelling) + 2 for spelling in spellings) + 2:
        return None
    if (place := place_of(text)) is not None:
        return frozenset([place])
    if question.kind != "labels":
        return None
    parts, places = text.split(";"), set()
    longest = 1 + max((spelling.count(";") for spelling in spellings), default=0)
    while parts:
        for count in range(min(longest, len(parts)), 0, -1):
            if (place := place_of(";".join(parts[:count]))) is not None:
                places.add(place)
                del parts[:count]
                break
        else:
            return frozenset() if text.strip() == _NOTHING else None
    return frozenset(places)


@lru_cache(maxsize=256)
def _spellings(question: Question) -> dict[str, int]:
    written = question.letters or [_one_line(option.value) for option in question.options]
    folded = [fold(spelling) for spelling in written]
    distinct = {key: place for place, key in enumerate(folded) if key and folded.count(key) == 1}
    return distinct | {spelling: place for place, spelling in enumerate(written)}


def _texts_last(questions: Sequence[Question]) -> list[Question]:
    """Text may run over many lines, so it goes where nothing need follow it."""
    return sorted(questions, key=lambda question: question.kind == "text")


def _placeholder(question: Question) -> str:
    about = f" for “{question.name}”" if question.name and fold(question.name) != fold(question.slug) else ""
    if question.kind == "text":
        return f"free text{about}"
    if question.kind == "number":
        return f"one number{about}, in {question.unit}" if question.unit else f"one number{about}"
    shown = [_shown(option) for option in question.options]
    if question.lettered:
        shown = [f"{letter}. {option}" for letter, option in zip(question.letters, shown, strict=True)]
    if question.kind == "choice":
        request = f"the one letter that is right{about}" if question.lettered else f"exactly one of these{about}"
    else:
        request = f"{'the letters of ' if question.lettered else ''}all that apply{about}, separated by semicolons"
        request += "" if _offers_none(question) else ", or none"
    return f"{request}: {' | '.join(shown)}"


def _shown(option: Option) -> str:
    return (
        f"{option.value} ({option.label})"
        if option.label and fold(option.label) != fold(option.value)
        else option.value
    )


def _written(question: Question, value: Value) -> str:
    if question.kind == "text":
        return str(value)
    if not isinstance(value, str | list):
        return f"{repr(float(value)).removesuffix('.0')} {question.unit}".strip()
    chosen = [value] if isinstance(value, str) else value
    written = [
        question.letters[place] if question.lettered else _one_line(option.value)
        for place, option in enumerate(question.options)
        if option.value in chosen
    ]
    return "; ".join(written) or (_NOTHING if _offers_none(question) else "none")


def _offers_none(question: Question) -> bool:
    return any("none" in map(fold, (option.value, option.label, *option.synonyms)) for option in question.options)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def answer_schema(questions: Sequence[Question]) -> dict[str, Any]:
    """Every field is required and no other is allowed, as providers' strict modes demand."""
    return {
        "type": "object",
        "properties": {question.slug: _schema_of(question) for question in questions},
        "required": [question.slug for question in questions],
        "additionalProperties": False,
    }


def json_instructions(questions: Sequence[Question]) -> str:
    """A server may hold a model to the schema without showing it, or not hold it at all, so the prompt says it too."""
    lines = (f"- {_json(question.slug)}: {_wanted(question)}" for question in questions)
    return "\n".join(["Answer with one JSON object that has these keys, and nothing else.", *lines])


def json_answer(questions: Sequence[Question], values: Mapping[str, Value]) -> str:
    answer: dict[str, object] = {}
    for question in questions:
        if (value := values.get(question.slug)) is None:
            continue
        spelt = dict(zip((option.value for option in question.options), _json_choices(question), strict=True))
        if isinstance(value, list):
            answer[question.slug] = [spelt[label] for label in value]
        elif isinstance(value, str):
            answer[question.slug] = spelt.get(value, value)
        else:
            answer[question.slug] = int(value) if value == int(value) else value
    return _json(answer)


def _schema_of(question: Question) -> dict[str, Any]:
    if question.kind == "number":
        return {"type": "number"}
    one = {"type": "string", "enum": _json_choices(question)} if question.options else {"type": "string"}
    return {"type": "array", "items": one} if question.kind == "labels" else one


def _json_choices(question: Question) -> list[str]:
    return list(question.letters) or [option.value for option in question.options]


def _wanted(question: Question) -> str:
    about = f" for “{question.name}”" if question.name else ""
    if question.kind == "text":
        return f"free text{about}"
    if question.kind == "number":
        return f"one number{about}{f', in {question.unit}' if question.unit else ''}"
    shown = []
    for spelling, option in zip(_json_choices(question), question.options, strict=True):
        meaning = ", ".join(dict.fromkeys(text for text in (option.value, option.label) if text and text != spelling))
        shown.append(f"{_json(spelling)} ({meaning})" if meaning else _json(spelling))
    amount = "exactly one of these" if question.kind == "choice" else "a list, which may be empty, of all that apply"
    return f"{amount}{about}: {' | '.join(shown)}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

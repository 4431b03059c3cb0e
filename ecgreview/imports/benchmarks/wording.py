"""Reading the options out of a benchmark's question, and the right ones out of its answer."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from string import ascii_uppercase

from annotations.errors import Refusal
from annotations.studies.definitions import Option
from annotations.tables.names import fold

_MARKER = r"\(?([A-Z])[.):]"
# Options on lines of their own are sought first, because "vitamin B. " can occur within a line.
_MARKERS = (re.compile(rf"(?m)^[ \t]*{_MARKER}[ \t]*"), re.compile(rf"(?<![^\s,;:]){_MARKER}\s*"))
_INSTRUCTION = re.compile(r"\n|(?<=\s)(?:Only answer|Answer|Please|Select|Choose|Respond|Reply)\b")
_LETTER = re.compile(r"\s*\(?([A-Z])(?:[.):]\s*(.*)|\s*)", re.DOTALL)
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")


def lettered_options(question: str) -> list[str]:
    """The texts of options A, B, C and so on. There are none if the question has fewer than two."""
    for pattern in _MARKERS:
        markers = list(pattern.finditer(question))
        runs = [_in_order(markers[start:]) for start, marker in enumerate(markers) if marker[1] == "A"]
        run = max(reversed(runs), key=len, default=[])
        if len(run) > 1:
            texts = [question[marker.end() : after.start()] for marker, after in pairwise(run)]
            texts.append(_INSTRUCTION.split(question[run[-1].end() :])[0])
            return _distinct([" ".join(text.split()).rstrip(",;.") for text in texts])
    return []


def right_option(answer: str, options: Sequence[str]) -> str:
    """The option that an answer gives by its letter or, as "Atrial flutter" is not option A, by its text."""
    by_text = {fold(option): option for option in options}
    lettered = _LETTER.fullmatch(answer)
    named = by_text.get(fold(((lettered[2] or "") if lettered else answer).strip().rstrip(".")))
    if not lettered and named:
        return named
    if lettered and (option := dict(zip(ascii_uppercase, options, strict=False)).get(lettered[1])):
        if named and not option.startswith(named):
            raise Refusal(f"Its answer “{answer[:80]}” gives the letter of one option and the text of another.")
        return option
    raise Refusal(f"Its answer “{answer[:80]}” is not one of its options.")


def listed_options(question: str) -> list[str]:
    """The options that follow "Options:", separated by commas."""
    _, marker, rest = question.rpartition("Options:")
    return without_none(split_list(_INSTRUCTION.split(rest.strip())[0].rstrip(". "))) if marker else []


def split_list(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, _COMMA_OUTSIDE_BRACKETS.split(text)))))


def without_none(options: Iterable[str]) -> list[str]:
    """ECG-QA's "none" is the empty set of labels."""
    return [option for option in options if fold(option) != "none"]


def named_labels(answer: str, options: Sequence[Option]) -> list[str]:
    """The labels in an answer such as "MI(myocardial infarction);CD", by their codes or else their names."""
    bare = re.sub(r"\([^()]*\)", " ", answer)
    words = set(re.findall(r"[\w/-]+", bare))
    if coded := [option.value for option in options if option.value in words]:
        return coded
    names = {fold(name): option.value for option in options for name in (option.value, option.label, *option.synonyms)}
    pieces = [fold(piece) for piece in re.split(r"[;,|\n]", bare.strip().rstrip(".")) if piece.strip()]
    if not pieces or not all(piece in names for piece in pieces):
        codes = ", ".join(option.value for option in options)
        raise Refusal(f"Its answer “{answer[:80]}” is not a list of the labels {codes}.")
    return [names[piece] for piece in pieces]


def _in_order(markers: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    run: list[re.Match[str]] = []
    for marker in markers:
        if ascii_uppercase.index(marker[1]) == len(run):
            run.append(marker)
    return run


def _distinct(texts: Sequence[str]) -> list[str]:
    """Answers are stored as an option's text, so one that is blank or repeated is told apart by its letter."""
    return [
        text if text and fold(text) not in map(fold, texts[:place]) else f"{text} ({ascii_uppercase[place]})".strip()
        for place, text in enumerate(texts)
    ]

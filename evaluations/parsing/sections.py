"""Takes the answers to text questions out of a reply, and leaves the rest as labelled lines."""

import re
from collections.abc import Sequence

from annotations.tables.names import clean
from evaluations.parsing.fields import Field, read_label
from evaluations.parsing.statements import BULLET, LONGEST_LABEL, is_name
from evaluations.parsing.structures import json_lines, split_json
from evaluations.parsing.words import plain

_LABELLED = re.compile(r"([^:：]*+)(?:[:：](?:\*\*(?=\s|$))?(.*))?")


def take_texts(reply: str, fields: Sequence[Field]) -> tuple[dict[str, str], str]:
    """The labelled section of each text question that has one, and what remains for the other questions."""
    text_fields = [field for field in fields if field.question.kind == "text"]
    texts: dict[str, str] = {}
    pieces = []
    for piece in split_json(reply):
        if isinstance(piece, dict):
            for key, value in list(piece.items()):
                if isinstance(value, str) and (owner := _owner(key, text_fields)):
                    texts[owner.question.slug] = clean(piece.pop(key)).strip()
            piece = "\n".join(["", *json_lines(piece, lambda key: is_name(key, fields)), ""])
        pieces.append(piece)
    lines = "".join(pieces).split("\n")

    parts = [_split_label(line) for line in lines] if text_fields else []
    owners = [_owner(label, fields) for label, _ in parts]
    for field in text_fields:
        if field.question.slug not in texts and field in owners:
            starts = [index for index, owner in enumerate(owners) if owner is field]
            start = next((index for index in reversed(starts) if parts[index][0] == field.question.slug), starts[0])
            end = _section_end(start, owners)
            texts[field.question.slug] = "\n".join([parts[start][1], *lines[start + 1 : end]]).strip()
            lines[start:end] = [""] * (end - start)
    return texts, "\n".join(lines)


def _section_end(start: int, owners: list[Field | None]) -> int:
    """A report may have a "Rhythm:" line of its own. Only the last such line answers, and only if none came before."""
    earlier = set(owners[: start + 1])
    ends: dict[Field, int] = {}
    for index, owner in enumerate(owners[start:], start):
        if owner and owner is not owners[start]:
            if owner.question.kind == "text":
                ends.setdefault(owner, index)
            elif owner not in earlier:
                ends[owner] = index
    return min(ends.values(), default=len(owners))


def _split_label(line: str) -> tuple[str, str]:
    match = _LABELLED.match(line)
    return (match[1], match[2] or "") if match else ("", "")


def _owner(label: str, fields: Sequence[Field]) -> Field | None:
    if len(label) > LONGEST_LABEL:
        return None
    label = plain(label)
    name = read_label(label[bullet.end() :] if (bullet := BULLET.match(label)) else label)
    return next((field for field in fields if field.owns(name)), None)

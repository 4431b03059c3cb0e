"""Rewrites JSON and Markdown tables as labelled lines, so that one set of rules reads every layout."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

_OBJECT_START = re.compile(r"""\{\s*+["']?[\w /()-]{1,80}+["']?\s*+:""")
_BRACE_OR_STRING = re.compile(r'"(?:[^"\\\n]|\\.){0,5000}+"|[{}]|```')
# Repair is not linear, so it is tried only on as much text as an honest answer needs.
_REPAIR_CHARACTERS = 6000
_VALUE_KEYS = ("value", "answer", "label", "name", "code", "result", "finding", "classification", "category")
_VERDICT_KEYS = ("present", "detected", "status", "probability")
_RULE = re.compile(r"[\s|:-]*+")
_REFERENCE_COLUMN = re.compile(r"\b(normal|reference|range|expected)\b|参考|正常", re.IGNORECASE)


def split_json(text: str) -> Iterator[str | dict[str, Any]]:
    """The text in order, with each JSON object in it parsed."""
    position, repairable = 0, _REPAIR_CHARACTERS
    while opening := _OBJECT_START.search(text, position):
        end = _object_end(text, opening.start())
        source = text[opening.start() : end]
        try:
            parsed = json.loads(source, object_pairs_hook=_keep_repeats, strict=False)
        except (ValueError, RecursionError):
            repairable -= len(source)
            parsed = _repair(source) if repairable >= 0 else None
        yield text[position : opening.start()]
        yield parsed if isinstance(parsed, dict) else source
        position = end
    yield text[position:]


def json_lines(
    values: dict[str, Any], is_name: Callable[[str], bool], parent: str = "", depth: int = 0
) -> Iterator[str]:
    if _main_key(values) and values.keys() & set(_VERDICT_KEYS) and not any(map(is_name, values)):
        yield _inline(values)
        return
    for key, value in values.items():
        label = f"{parent} {key}" if parent and (is_name(f"{parent} {key}") or is_name(parent)) else key
        if not isinstance(value, dict) or _main_key(value):
            yield f"{label}: {_inline(value)}"
        elif all(isinstance(each, bool | int) and each in (0, 1) for each in value.values()):
            yield f"{label}: {'; '.join(name for name, present in value.items() if present) or '[]'}"
        elif depth < 5:
            yield from json_lines(value, is_name, "" if key.lower().endswith("answer") else key, depth + 1)


def table_lines(lines: list[str], is_name: Callable[[str], bool]) -> Iterator[str]:
    for is_table, group in groupby(lines, lambda line: line.lstrip().startswith("|")):
        if not is_table:
            yield from group
            continue
        rows = list(group)
        header, *body = [_cells(row) for row in rows if not _RULE.fullmatch(row)] or [[]]
        if len(rows) < 2 or not _RULE.fullmatch(rows[1]):
            header, body = [], [header, *body]
        if header and is_name(header[0]) and len(body) == 1:
            yield from (f"{name}: {cell}" for name, cell in zip(header, body[0], strict=False))
            continue
        skipped = {index for index, name in enumerate(header) if index and _REFERENCE_COLUMN.search(name)}
        for row in body:
            cells = [cell for index, cell in enumerate(row) if index not in skipped and (index or not cell.isdigit())]
            if cells:
                yield f"- {cells[0]}: {'; '.join(cells[1:])}" if len(cells) > 1 else f"- {cells[0]}"


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def _object_end(text: str, start: int) -> int:
    depth = 0
    for match in _BRACE_OR_STRING.finditer(text, start):
        if match[0] == "```":
            return match.start()
        depth += (match[0] == "{") - (match[0] == "}")
        if not depth:
            return match.end()
    return len(text)


def _keep_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key given twice is two answers, so the second is kept under a key that reads the same."""
    values: dict[str, Any] = {}
    for key, value in pairs:
        values[key if values.get(key, value) == value else f"{key} "] = value
    return values


def _repair(source: str) -> object:
    import json_repair

    try:
        return json_repair.loads(source)
    except Exception:  # It promises nothing about text that only resembles JSON.
        return None


def _main_key(values: dict[str, Any]) -> str:
    return next((key for key in _VALUE_KEYS if key in values), "")


def _inline(value: Any, depth: int = 0) -> str:
    if depth > 5 or value is None:
        return "null"
    if isinstance(value, list):
        return "; ".join(_inline(each, depth + 1) for each in value) or "[]"
    if isinstance(value, dict):
        main = _inline(value.get(_main_key(value)), depth + 1)
        verdict = next((value[key] for key in _VERDICT_KEYS if key in value), None)
        if isinstance(confidence := value.get("confidence"), float) and confidence < 0.5:
            verdict = "uncertain"
        return f"{main} {value.get('unit') or value.get('units') or ''}" + ("" if verdict is None else f"- {verdict}")
    return " ".join(str(value).split())

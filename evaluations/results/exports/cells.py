"""How an answer is written in cells, such that it reads back the same."""

import json
from collections.abc import Iterable, Mapping, Sequence

from annotations.cases.models import Item
from annotations.reads.answers import Point, Value
from annotations.studies.definitions import Option
from annotations.studies.models import Task
from annotations.tables.cells import trim
from annotations.tables.names import fold

NO_LABELS = "none"
LABEL_SEPARATORS = ";|"


def field_columns(tasks: Iterable[Task]) -> dict[str, str]:
    """The column of each field, by its folded slug. Tasks that share a slug share the column."""
    columns: dict[str, str] = {}
    for task in tasks:
        for field in task.field_list:
            columns.setdefault(fold(field.slug), field.slug)
    return columns


def value_cells(item: Item, values: Mapping[str, Value], columns: Mapping[str, str]) -> dict[str, object]:
    cells: dict[str, object] = {}
    for field in item.task.field_list:
        value = values.get(field.slug)
        if isinstance(value, list):
            value = labels_cell(value) if value else _no_labels_cell(item.options_of(field))
        cells[columns[fold(field.slug)]] = trim(value) if isinstance(value, str) else value
    return cells


def points_cell(task: Task, points: Sequence[Point]) -> str:
    """One point a line, or a JSON list where lines could not say it all."""
    if not points:
        return ""
    implied = {"field"} if sum(field.is_text for field in task.field_list) == 1 else set()
    written = [
        point.model_dump(exclude=implied, exclude_defaults=True) | {"text": trim(point.text)} for point in points
    ]
    lines = [point["text"] for point in written if len(point) == 1 and "\n" not in point["text"]]
    if len(lines) == len(points) and not lines[0].startswith("["):
        return "\n".join(lines)
    return json.dumps(written, ensure_ascii=False)


def json_cell(value: object) -> str:
    """Blank if empty. Keys are sorted, because databases differ in the order they keep."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True) if value else ""


def labels_cell(labels: list[str]) -> str:
    if labels[0].startswith("[") or any(separator in label for label in labels for separator in LABEL_SEPARATORS):
        return json_cell(labels)
    return ";".join(labels)


def _no_labels_cell(options: Iterable[Option]) -> str:
    names = (name for option in options for name in (option.value, option.label, *option.synonyms))
    return "[]" if NO_LABELS in map(fold, names) else NO_LABELS

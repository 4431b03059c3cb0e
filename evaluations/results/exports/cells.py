"""The rows of exported records: their order, and how an answer is written such that it reads back the same.

The order rests on ids and names alone, so it is the same in any database.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from annotations.cases.models import Item
from annotations.reads.answers import Point, Value
from annotations.studies.definitions import Option
from annotations.studies.models import Study, Task
from annotations.tables.cells import trim
from annotations.tables.names import fold

NO_LABELS = "none"
LABEL_SEPARATORS = ";|"
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)
_DEFAULTS = [(name, field.default) for name, field in Point.model_fields.items() if not field.is_required()]
_NUMBER = re.compile("([0-9]+)")
CASES_PER_CHUNK = 300
Chunks = Iterable[dict[int, str]]
"""The key of each case by its id, in order, a few hundred at a time."""
_Record = TypeVar("_Record")


class ItemRow(NamedTuple):
    """What an export needs of an item. An `Item` for each row would be slow to build."""

    task: Task
    options: list[str]


def field_columns(tasks: Iterable[Task]) -> dict[str, str]:
    """The column of each field, by its folded slug. Tasks that share a slug share the column."""
    columns: dict[str, str] = {}
    for task in tasks:
        for field in task.field_list:
            columns.setdefault(fold(field.slug), field.slug)
    return columns


def value_cells(item: ItemRow, values: Mapping[str, Value], columns: Mapping[str, str]) -> dict[str, object]:
    cells: dict[str, object] = {}
    for field in item.task.field_list:
        value = values.get(field.slug)
        if isinstance(value, list):
            value = labels_cell(value) if value else _no_labels_cell(Item(**item._asdict()).options_of(field))
        cells[columns[fold(field.slug)]] = trim(value) if isinstance(value, str) else value
    return cells


def points_cell(task: Task, points: Iterable[Mapping[str, Any]]) -> str:
    """One point a line, or a JSON list where lines could not say it all. Each has the keys of a `Point`."""
    named, written = sum(field.is_text for field in task.field_list) != 1, []
    for point in points:
        cell = {"field": point["field"], "text": trim(point["text"])} if named else {"text": trim(point["text"])}
        for name, default in _DEFAULTS:
            if name in point and point[name] != default:
                cell[name] = point[name]
        written.append(cell)
    lines = [point["text"] for point in written if len(point) == 1 and "\n" not in point["text"]]
    if len(lines) == len(written) and not (lines and lines[0].startswith("[")):
        return "\n".join(lines)
    return _ENCODER.encode(written)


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


def natural(key: str) -> tuple[list[str | int], str]:
    """Puts case 9 before case 10."""
    parts: list[Any] = _NUMBER.split(key)
    parts[1::2] = map(int, parts[1::2])
    return parts, key


def case_chunks(study: Study) -> Chunks:
    return chunks_of(study.cases.values_list("pk", "key"), CASES_PER_CHUNK)


def chunks_of(ids_and_keys: Iterable[tuple[int, str]], size: int) -> Chunks:
    cases = sorted(ids_and_keys, key=lambda case: natural(case[1]))
    for start in range(0, len(cases), size):
        yield dict(cases[start : start + size])


def by_item(
    chunks: Chunks, tasks: Sequence[Task], fetch: Callable[[list[int]], Iterable[tuple[int, _Record]]]
) -> Iterator[tuple[dict[str, str], ItemRow, _Record]]:
    """Each record with its item and the cells that name the item.

    `fetch` gives the records of some cases, each after its item's id. Those of one item stay in the order given.
    Items of a task that was added since the export began are left out.
    """
    known = {task.pk: task for task in tasks}
    for keys in chunks:
        records = defaultdict(list)
        for item_id, record in fetch(list(keys)):
            records[item_id].append(record)
        place = {case: n for n, case in enumerate(keys)}
        items = Item.objects.filter(case__in=keys, task__in=known).values_list("case", "task", "key", "pk", "options")
        for case, task, key, pk, options in sorted(items, key=lambda it: (place[it[0]], it[1], natural(it[2]))):
            names = {"case_id": keys[case], "task": known[task].slug, "item_id": key}
            yield from ((names, ItemRow(known[task], options), record) for record in records[pk])

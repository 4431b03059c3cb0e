"""The order of exported rows. It rests on ids and names alone, so it is the same in any database."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from annotations.cases.models import Item
from annotations.studies.models import Study, Task

CASES_PER_CHUNK = 300

Chunks = Iterable[dict[int, str]]
"""The key of each case by its id, in order, a few hundred at a time."""

_Record = TypeVar("_Record")


def natural(key: str) -> tuple[list[str | int], str]:
    """Puts case 9 before case 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", key))], key


def case_chunks(study: Study) -> Chunks:
    return chunks_of(study.cases.values_list("pk", "key"), CASES_PER_CHUNK)


def chunks_of(ids_and_keys: Iterable[tuple[int, str]], size: int) -> Chunks:
    cases = sorted(ids_and_keys, key=lambda case: natural(case[1]))
    for start in range(0, len(cases), size):
        yield dict(cases[start : start + size])


def items_by_case(items: Iterable[Item], tasks: Sequence[Task]) -> defaultdict[int, list[Item]]:
    """Each case's items in order. Those of a task that was added since the export began are left out."""
    tasks_by_id, by_case = {task.pk: task for task in tasks}, defaultdict[int, list[Item]](list)
    for item in sorted(items, key=lambda item: (item.task_id, natural(item.key))):
        if item.task_id in tasks_by_id:
            item.task = tasks_by_id[item.task_id]
            by_case[item.case_id].append(item)
    return by_case


def by_item(
    chunks: Chunks, tasks: Sequence[Task], fetch: Callable[[list[int]], Iterable[tuple[int, _Record]]]
) -> Iterator[tuple[dict[str, object], Item, _Record]]:
    """Each record with its item and the cells that name the item.

    `fetch` gives the records of some cases, each after its item's id. Those of one item stay in the order given.
    """
    for keys in chunks:
        records = defaultdict(list)
        for item_id, record in fetch(list(keys)):
            records[item_id].append(record)
        items = items_by_case(Item.objects.filter(case__in=keys).only("case", "task", "key", "options"), tasks)
        for case_id, key in keys.items():
            for item in items[case_id]:
                for record in records[item.pk]:
                    yield {"case_id": key, "task": item.task.slug, "item_id": item.key}, item, record

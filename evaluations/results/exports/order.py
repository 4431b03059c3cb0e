"""The order of exported rows. It rests on ids and names alone, so it is the same in any database."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from annotations.cases.models import Case, Item
from annotations.studies.models import Study, Task

CASES_PER_CHUNK = 300

_Record = TypeVar("_Record")


def natural(key: str) -> tuple[list[str | int], str]:
    """Puts case 9 before case 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split("([0-9]+)", key))], key


def case_chunks(study: Study) -> Iterator[list[int]]:
    """The ids of the study's cases in order, a few hundred at a time."""
    ids = [pk for pk, _ in sorted(study.cases.values_list("pk", "key"), key=lambda case: natural(case[1]))]
    for start in range(0, len(ids), CASES_PER_CHUNK):
        yield ids[start : start + CASES_PER_CHUNK]


def cases_with_items(ids: Sequence[int], tasks: Sequence[Task]) -> dict[Case, list[Item]]:
    cases, tasks_by_id = Case.objects.in_bulk(ids), {task.pk: task for task in tasks}
    items: dict[int, list[Item]] = {pk: [] for pk in ids if pk in cases}
    for item in Item.objects.filter(case__in=items, task__in=tasks):
        item.task = tasks_by_id[item.task_id]
        items[item.case_id].append(item)
    return {cases[pk]: sorted(own, key=lambda item: (item.task_id, natural(item.key))) for pk, own in items.items()}


def by_item(
    study: Study, tasks: Sequence[Task], fetch: Callable[[list[int]], Iterable[tuple[int, _Record]]]
) -> Iterator[tuple[dict[str, object], Item, _Record]]:
    """Each record with its item and the cells that name the item.

    `fetch` gives the records of some cases, each after its item's id. Those of one item stay in the order given.
    """
    for ids in case_chunks(study):
        records = defaultdict(list)
        for item_id, record in fetch(ids):
            records[item_id].append(record)
        for case, items in cases_with_items(ids, tasks).items() if records else ():
            for item in items:
                for record in records[item.pk]:
                    yield {"case_id": case.key, "task": item.task.slug, "item_id": item.key}, item, record

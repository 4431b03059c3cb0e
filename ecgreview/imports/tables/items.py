"""Finding the item that a row is about."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from annotations.cases.models import Item
from annotations.cases.pseudonyms import what_became_of
from annotations.studies.design import find_tasks
from annotations.studies.models import Task
from annotations.tables.names import fold
from annotations.tables.reader import Row, Table
from ecgreview.imports.cells import is_absent, quoted
from ecgreview.imports.entries import Ignored, MissingOption, Upload


class ItemFinder:
    """`fitting` are the tasks that a row may be about if it names none."""

    def __init__(self, upload: Upload, table: Table, fitting: Collection[Task]) -> None:
        self._upload, self._table, self._fitting = upload, table, fitting
        self._tasks = find_tasks(upload.study, ())
        self._keys = dict(upload.study.cases.values_list("pk", "key"))
        self._items: dict[str, list[Item]] = {key: [] for key in self._keys.values()}
        tasks = {task.pk: task for task in self._tasks}
        for item in Item.objects.filter(task__in=self._tasks).only("case", "task", "key", "options").iterator():
            if item.case_id in self._keys:
                item.task = tasks[item.task_id]
                self._items[self._keys[item.case_id]].append(item)

    def case_key(self, row: Row) -> str:
        """The present id of the row's case, or "" if the study has none such."""
        key = row["case_id"]
        return key if key in self._items else self._former_keys.get(key) or ""

    def find(self, row: Row) -> Item:
        if not (key := self.case_key(row)):
            raise row.refuse("case_id", self._why_unknown(row["case_id"]))
        tasks = self._tasks_of(row)
        items = [item for item in self._items[key] if item.task in tasks]
        if not items:
            raise row.refuse("case_id", f"this case has no item of the task {_either(tasks)}. Import one first.")
        if given := row["item_id"]:
            named = [item for item in items if item.key == given]
            if not named and not is_absent(given):
                raise row.refuse("item_id", f"this case has no item {quoted(given)} in the task {_either(tasks)}.")
            items = named or items
        if len(possible := {item.task for item in items}) > 1:
            if self._table.has("task"):
                raise row.refuse("task", f"it is blank, and the row could be about {_either(possible)}. Fill it in.")
            message = f"The table could be about the task {_either(possible)}. Name one with --task, or in a column."
            raise MissingOption("task", message)
        if len(items) > 1 and not (items := [item for item in items if not item.key]):
            raise row.refuse("item_id", "this case has several items of the task. Say which one the row is about.")
        return items[0]

    def _tasks_of(self, row: Row) -> Collection[Task]:
        if not (name := row["task"]):
            return self._fitting
        named = (
            [task for task in self._tasks if task.slug == name]
            or [task for task in self._tasks if fold(task.slug) == fold(name)]
            or [task for task in self._tasks if fold(task.name) == fold(name)]
        )
        if not named:
            raise row.refuse("task", f"the study has no task {quoted(name)}. Write {_either(self._tasks)}.")
        if not (chosen := [task for task in named if task.slug in self._upload.tasks]):
            raise Ignored(f"It is about the task {_either(named)}, which was not chosen.")
        return chosen

    def _why_unknown(self, key: str) -> str:
        if not key:
            return "it is blank. Give the case's id."
        if key in self._former_keys:
            return "this case was erased, so nothing about it is imported."
        if len(alike := self._keys_by_bare_form.get(_bare_form(key), [])) == 1:
            return f"there is no case {quoted(key)}. If it is {quoted(alike[0])}, write it so, in a column set to text."
        return f"there is no case {quoted(key)}. Correct the id, or import the case first."

    @cached_property
    def _former_keys(self) -> dict[str, str | None]:
        return what_became_of(self._upload.study, {row["case_id"] for row in self._table} - self._items.keys())

    @cached_property
    def _keys_by_bare_form(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self._items:
            keys[_bare_form(key)].append(key)
        return keys


def _bare_form(key: str) -> str:
    """What is left of an id once a spreadsheet has taken it for a number."""
    return re.sub(r"^0+|[.,]0+$", "", fold(key))


def _either(tasks: Collection[Task]) -> str:
    *others, last = sorted(task.slug for task in tasks)
    return f"{', '.join(others)} or {last}" if others else last

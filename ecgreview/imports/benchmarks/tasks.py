"""The tasks that benchmarks offer, and the items that their labels become."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from annotations.errors import Refusal
from annotations.reads.answers import Answer
from annotations.studies.definitions import Option, TaskDefinition
from annotations.studies.models import Field, Task
from annotations.studies.templates import load_template, parse_template
from annotations.tables.names import fold
from ecgreview.imports.benchmarks.diagnoses import diagnoses_of
from ecgreview.imports.cases import ItemDraft
from ecgreview.imports.entries import Upload

_LIBRARY = Path(__file__).with_name("tasks.yaml")


@cache
def definition(label_set: str) -> TaskDefinition:
    """The built-in task with this `benchmark`."""
    task = _definitions()[label_set]
    if label_set.endswith("-labels"):
        options = tuple(diagnosis.option for diagnosis in diagnoses_of(label_set.removesuffix("-labels")))
        return task.model_copy(update={"fields": (task.fields[0].model_copy(update={"options": options}),)})
    return task


def options_of(label_set: str) -> tuple[Option, ...]:
    return definition(label_set).fields[0].options


def items_for(
    upload: Upload, label_set: str, value: str | Collection[str] | None, unstated: Collection[str] = (), **wording: Any
) -> list[ItemDraft]:
    """An item of each chosen task that takes this label set. `wording` is as for `ItemDraft`.

    `unstated` are labels of the set that this record's source never used.
    """
    items = []
    for task in upload.tasks.values():
        if task.benchmark == label_set:
            item = ItemDraft(task.slug, **wording)
            items.append(
                item if value is None else replace(item, reference=_answer(upload, task, item, value, unstated))
            )
    return items


@cache
def _definitions() -> dict[str, TaskDefinition]:
    library = parse_template(_LIBRARY.read_bytes(), _LIBRARY.name)
    # AUROC needs probabilities, so a task that an import adds is led by the usual metric instead.
    for_encoders = [task.model_copy(update={"primary_metric": ""}) for task in load_template("ecg-encoders").tasks]
    tasks = (*for_encoders, *load_template("ecgbench").tasks, *library.tasks)
    return {task.benchmark: task for task in tasks if task.benchmark}


def _answer(
    upload: Upload, task: Task, item: ItemDraft, value: str | Collection[str], unstated: Collection[str]
) -> Answer:
    field = _field(task)
    if isinstance(value, str):
        return Answer({field.slug: value})
    if item.options:
        return Answer({field.slug: [option for option in item.options if option in value]})

    # A lead's own task may offer fewer labels than the benchmark has, or some of which it says nothing.
    offered = {fold(option.value): option.value for option in field.options}
    known = {fold(option.value) for option in options_of(task.benchmark) if option.value not in unstated}
    chosen = set(map(fold, value))
    for label in value:
        if fold(label) not in offered:
            upload.warn(f"The task “{task.name}” has no option {label}, so that label is left out of its references.")
    unknown = [option for key, option in offered.items() if key not in known]
    values = [option for key, option in offered.items() if key in chosen]
    return Answer({field.slug: values}, unknown={field.slug: unknown} if unknown else {})


def _field(task: Task) -> Field:
    kind = definition(task.benchmark).fields[0].kind
    for field in task.field_list:
        if field.kind == kind:
            return field
    raise Refusal(f"The task “{task.name}” takes the labels of {task.benchmark}, so it needs a {kind} field.")

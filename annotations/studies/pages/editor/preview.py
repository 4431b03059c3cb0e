"""How a task that is not saved would look to a reader and to a model."""

from dataclasses import dataclass

from annotations.cases.models import Case, Item
from annotations.reads.pages.forms import AnswerForm
from annotations.studies.definitions import TaskDefinition
from annotations.studies.design import build_task
from annotations.studies.models import Study, Task
from evaluations.runs.prompts import Setup, first_question


@dataclass(frozen=True)
class Preview:
    item: Item
    form: AnswerForm
    question: str


def preview_of(study: Study, task: Task | None, definition: TaskDefinition) -> Preview:
    """On the task's first item, or else on the study's first case, or else on an empty one."""
    item = task.items.filter(case__exclusion="").order_by("pk").first() if task else None
    if item is None:
        item = Item(pk=0, case=study.cases.filter(exclusion="").order_by("pk").first() or Case(study=study))
    item.task = build_task(study, definition)
    question = first_question(item, definition.prompt, Setup(shown_metadata=study.shown_metadata))
    return Preview(item, AnswerForm(None, item), question)

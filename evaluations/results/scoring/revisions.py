"""Revisions: numbers that differ whenever something that results are made from does.

They are random. So a change that was rolled back, or undone by restoring a backup, leaves a number that never returns.
"""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path

from django.db.models import QuerySet
from django.forms import model_to_dict
from django.utils import timezone

import annotations
import evaluations
from annotations.cases.changes import Change
from annotations.studies.models import Study, Task
from evaluations.results.models import TaskRevision

_moment: ContextVar["dict[int, Revision] | None"] = ContextVar("moment", default=None)


def raise_revisions(study: Study, task_ids: Iterable[int], change: Change) -> None:
    """Raise the revisions of these tasks or, for `Change.RESULTS`, of all the study's.

    Their rows stay locked until the transaction ends, so take no other lock afterwards.
    """
    if Change.RESULTS in change:
        _raise(study.tasks.values_list("pk", flat=True), "shared")
    else:
        _raise(task_ids, "grades" if change == Change.GRADES else "answers")


def reset_revisions(tasks: QuerySet[Task]) -> None:
    """Nothing that has been computed for these tasks' studies is shown again."""
    _raise(tasks.values_list("pk", flat=True), "reset")


def _raise(task_ids: Iterable[int], column: str) -> None:
    """One statement, which locks the rows in the order of their tasks, so that two cannot deadlock."""
    rows = [TaskRevision(task_id=pk, **{column: secrets.randbits(62)}) for pk in sorted(set(task_ids))]
    TaskRevision.objects.bulk_create(rows, update_conflicts=True, unique_fields=["task"], update_fields=[column])


@dataclass(frozen=True)
class Revision:
    """A study's revisions at one moment, with its settings and tasks."""

    at: datetime
    numbers: dict[int, TaskRevision]
    study: Study
    tasks: list[Task]

    def of(self, task: Task) -> TaskRevision:
        return self.numbers.get(task.pk) or TaskRevision(task=task)

    @property
    def shared(self) -> int:
        return sum(each.shared for each in self.numbers.values())

    @property
    def reset(self) -> int:
        return sum(each.reset for each in self.numbers.values())

    @property
    def stamp(self) -> str:
        """Differs after any change to the study."""
        return f"{self.generation} {self.shared} {sum(each.answers + each.grades for each in self.numbers.values())}"

    @cached_property
    def generation(self) -> str:
        """A value of another generation is never shown, even as out of date.

        It differs after an upgrade, an erasure or a restore, and when a figure's name or meaning may have changed.
        """
        study = self.study
        settings = study.created_at, study.simulated, study.min_support, study.recall_weight
        design = [model_to_dict(each) for task in self.tasks for each in (task, *task.field_list)]
        return hashlib.sha256(repr((_code(), self.reset, settings, design)).encode()).hexdigest()

    def was_reset(self) -> bool:
        """Whether a case has been erased, or a backup restored, since this was read."""
        return sum(each.reset for each in _numbers(self.study).values()) != self.reset


def read_revision(study: Study) -> Revision:
    """The numbers are read first, so whatever is loaded under them is never older than they are."""
    at, numbers, study = timezone.now(), _numbers(study), Study.objects.get(pk=study.pk)
    return Revision(at, numbers, study, list(study.tasks.prefetch_related("fields")))


def current_revision(study: Study) -> Revision:
    known = _moment.get()
    if known is None:
        return read_revision(study)
    if study.pk not in known:
        known[study.pk] = read_revision(study)
    return known[study.pk]


@contextmanager
def one_moment() -> Iterator[None]:
    """Within this, each study's revision is read once. It can decorate a view that only reads."""
    known = _moment.get()
    token = _moment.set({} if known is None else known)
    try:
        yield
    finally:
        _moment.reset(token)


def _numbers(study: Study) -> dict[int, TaskRevision]:
    return TaskRevision.objects.filter(task__study=study).in_bulk()


@cache
def _code() -> str:
    digest = hashlib.sha256()
    for package in (annotations, evaluations):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()

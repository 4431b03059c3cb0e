"""The one way in which a lower app tells the upper ones that items have changed.

The handler, named by `settings.ITEMS_CHANGED`, brings the stored queues up to date and raises the revisions by which
results are cached. It takes a lock for each task, which must be the last that its transaction takes. So report a change
in the transaction that made it, after the last write, or else inside `gathered()`.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Flag, auto

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.module_loading import import_string

from annotations.cases.models import Item
from annotations.studies.models import Study, Task


class Change(Flag):
    """What is different about the items. The handler skips whatever cannot depend on it."""

    READS = auto()
    FIRST_REFERENCES = auto()
    LATER_REFERENCES = auto()
    RESPONSES = auto()
    GRADES = auto()
    RESULTS = auto()
    """Something that only results show, such as a case's metadata or a model's name."""
    REFERENCES = FIRST_REFERENCES | LATER_REFERENCES
    ANYTHING = READS | REFERENCES | RESPONSES | GRADES | RESULTS
    """Also whether an item exists or counts at all, and the settings of its task or study."""


@dataclass
class ChangeReport:
    study: Study
    change: Change
    items: Q
    task_ids: set[int] = field(default_factory=set)


_MOST_CONDITIONS = 100  # SQLite refuses a query with a thousand, so beyond this the whole tasks are reported.
_gathered: ContextVar[dict[Study, ChangeReport] | None] = ContextVar("gathered", default=None)


def items_changed(
    study: Study, items: Collection[Item] | Collection[int] | QuerySet[Item], change: Change = Change.ANYTHING
) -> None:
    """The items may be given by id, or as a query that still finds them after the change."""
    if isinstance(items, QuerySet):
        which, task_ids = Q(pk__in=items.values("pk")), None
    elif loaded := [item for item in items if isinstance(item, Item)]:
        which, task_ids = Q(pk__in=[item.pk for item in loaded]), {item.task_id for item in loaded}
    else:
        which, task_ids = Q(pk__in=items), None
    if task_ids is None:
        task_ids = set(Item.objects.filter(which).values_list("task", flat=True).distinct())
    _report(ChangeReport(study, change, which, task_ids))


def tasks_changed(study: Study, tasks: Collection[Task] | None = None, change: Change = Change.ANYTHING) -> None:
    """Every item of these tasks, or of the whole study, may be different."""
    task_ids = {task.pk for task in (study.tasks.all() if tasks is None else tasks)}
    _report(ChangeReport(study, change, Q(task__in=task_ids), task_ids))


@contextmanager
def gathered() -> Iterator[None]:
    """A transaction whose changes are handled together at its end. Until then the queues do not show them."""
    reports: dict[Study, ChangeReport] = {}
    with transaction.atomic():
        token = _gathered.set(reports)
        try:
            yield
        finally:
            _gathered.reset(token)
        for study in sorted(reports, key=lambda study: study.pk):  # In one order, so that two cannot deadlock.
            _report(reports[study])


def _report(report: ChangeReport) -> None:
    if not report.task_ids and Change.RESULTS not in report.change:  # Results also list cases without items.
        return
    if (waiting := _gathered.get()) is None:
        with transaction.atomic(savepoint=False):
            import_string(settings.ITEMS_CHANGED)(report)
    elif earlier := waiting.get(report.study):
        earlier.change |= report.change
        earlier.items |= report.items
        earlier.task_ids |= report.task_ids
        if len(earlier.items) > _MOST_CONDITIONS:
            earlier.items = Q(task__in=set(earlier.task_ids))
    else:
        waiting[report.study] = report

"""The one way in which a lower app tells the upper ones that something has changed.

Call it in the transaction that made the change, after the last write. The handler, named by `settings.ITEMS_CHANGED`,
brings the stored queues up to date and raises the revisions by which results are cached.
"""

from collections.abc import Collection
from enum import Flag, auto

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from annotations.cases.models import Item
from annotations.studies.models import Study, Task


class Change(Flag):
    """What is different about the items. The handler skips whatever cannot depend on it."""

    READS = auto()
    REFERENCES = auto()
    RESPONSES = auto()
    GRADES = auto()
    RESULTS = auto()
    """Something that only results show, such as a case's metadata or a model's price."""
    ANYTHING = READS | REFERENCES | RESPONSES | GRADES | RESULTS
    """Also whether an item exists or counts at all, and the settings of its task or study."""


def items_changed(study: Study, items: Collection[int] | QuerySet[Item], change: Change = Change.ANYTHING) -> None:
    """The items are given by id, or as a query that still finds them after the change."""
    rows = items if isinstance(items, QuerySet) else Item.objects.filter(pk__in=items)
    import_string(settings.ITEMS_CHANGED)(study, rows, change)


def tasks_changed(study: Study, tasks: Collection[Task] | None = None, change: Change = Change.ANYTHING) -> None:
    """Every item of these tasks, or of the whole study, may be different."""
    items_changed(study, Item.objects.filter(task__in=study.tasks.all() if tasks is None else tasks), change)

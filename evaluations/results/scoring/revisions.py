"""Revisions: numbers that differ whenever something that results are made from does.

They are random. So a change that was rolled back, or undone by restoring a backup, leaves a number that never returns.
"""

import secrets
from collections.abc import Iterable

from annotations.cases.changes import Change
from annotations.studies.models import Study
from evaluations.results.models import TaskRevision


def raise_revisions(study: Study, task_ids: Iterable[int], change: Change) -> None:
    """Raise the revisions of these tasks or, for `Change.RESULTS`, of all the study's.

    Their rows stay locked until the transaction ends, so take no other lock afterwards.
    """
    if Change.RESULTS in change:
        _raise(study.tasks.values_list("pk", flat=True), "shared")
    else:
        _raise(task_ids, "grades" if change == Change.GRADES else "answers")


def _raise(task_ids: Iterable[int], column: str) -> None:
    """One statement, which locks the rows in the order of their tasks, so that two cannot deadlock."""
    rows = [TaskRevision(task_id=pk, **{column: secrets.randbits(62)}) for pk in sorted(set(task_ids))]
    TaskRevision.objects.bulk_create(rows, update_conflicts=True, unique_fields=["task"], update_fields=[column])

"""Noting in stored answers what they were never asked, so that silence about it is not taken for "no"."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from json import dumps, loads
from typing import Any

from django.db.models import Q, QuerySet

from annotations.reads.models import Read, Reference
from annotations.studies.models import Field
from evaluations.runs.models import Response

_BATCH = 2000


def mark_labels_unknown(field: Field, labels: Sequence[str], *, takes_own_options: bool) -> None:
    """For labels that are new, or back from retirement. `field` is as it was before.

    Every version of a reference is marked in place, because this keeps what it said and adds no opinion.
    """
    items = field.task.items.filter(options=[]) if takes_own_options else field.task.items.all()
    for label in labels:
        reads, references = Read.objects.filter(item__in=items), Reference.objects.filter(item__in=items)
        if retired := field.retirements.get(label):
            since = datetime.fromisoformat(retired)
            reads = reads.filter(Q(submitted_at=None) | Q(submitted_at__gte=since))
            references = references.filter(created_at__gte=since)
        # A draft has no values yet, but its reader's screen does not show the label.
        answered = Q(values__has_key=field.slug)
        for answers in (reads.filter(answered | Q(submitted_at=None)), references.filter(answered)):
            _rewrite(answers, "unknown", _adding(field.slug, label))


def mark_field_missing(field: Field) -> None:
    """For a new field. Otherwise the models that were never asked it would score 0 for leaving it out."""
    _rewrite(Response.objects.filter(item__task=field.task_id), "missing", lambda missing, _: [*missing, field.slug])


def _adding(slug: str, label: str) -> Callable[[Any, Any], Any]:
    def add(unknown: dict[str, list[str]], values: dict[str, Any]) -> dict[str, list[str]]:
        labels = unknown.get(slug, [])
        return unknown if label in (*labels, *values.get(slug, ())) else unknown | {slug: [*labels, label]}

    return add


def _rewrite(rows: QuerySet[Any], column: str, change: Callable[[Any, Any], Any]) -> None:
    """Set a JSON column from itself and the row's values. Rows mostly end up alike, so they are updated together."""
    alike = defaultdict(list)
    for pk, present, values in rows.values_list("pk", column, "values"):
        alike[dumps(change(present, values))].append(pk)
    for content, pks in alike.items():
        for start in range(0, len(pks), _BATCH):
            rows.model.objects.filter(pk__in=pks[start : start + _BATCH]).update(**{column: loads(content)})

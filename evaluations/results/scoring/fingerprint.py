"""A digest of everything that results are made from, which the database works out without sending the rows."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Aggregate, Count, QuerySet, TextField
from django.db.models.sql.compiler import SQLCompiler

import annotations
import evaluations
from annotations.cases.models import Item
from annotations.reads.models import Read, Reference
from annotations.studies.models import Field, Study
from evaluations.grading.models import Grade, Quota
from evaluations.runs.models import Response, Run, RunTask

_OF_MODELS = ("name", "kind", "input_price", "output_price")


@dataclass(frozen=True)
class Fingerprint:
    era: str
    """Changes with the code and with an erasure. A value of another era is never shown, even as out of date."""
    digest: str
    of_tasks: dict[int, str]
    """For each task, a digest of only what its own figures depend on."""
    of_cases: str
    size: int
    """A measure of the work: responses and reads, those with many options counting as several."""


class _Contents(Aggregate):
    """A text that differs when any of these columns does, in any row."""

    template = "group_concat(json_array(%(expressions)s))"
    output_field = TextField()

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: Any) -> Any:
        # A sum does not depend on the order in which rows are read.
        template = "sum(hashtextextended(ROW(%(expressions)s)::text, 0))::text"
        return self.as_sql(compiler, connection, template=template, **extra)


def fingerprint_of(study: Study) -> Fingerprint:
    """Whatever can be edited is read by content, so that no step has to announce a change.

    A response is too long for that, and has `updated_at`. Verdicts and key points are stored with their grade or
    reference, and never change.
    """
    tasks = list(study.tasks.values_list("pk", flat=True))
    runs = Run.objects.filter(study=study)
    cases = _contents(study.cases.all(), "key", "patient", "metadata", "exclusion", "split", "random_order")
    shared = [
        *map(_contents, (Study.objects.filter(pk=study.pk), study.tasks.all(), study.judges.all())),
        *map(_contents, (Field.objects.filter(task__in=tasks), Quota.objects.filter(run__study=study))),
        _contents(study.members.all(), "name"),
        cases,
        _contents(Item.objects.filter(task__in=tasks), "case", "key", "options", "accepted"),
        _contents(runs, "condition", "trial", "state", *(f"model__{name}" for name in _OF_MODELS)),
    ]
    responses = _by_task(Response.objects.all(), "item__task", tasks, "run", "status", "updated_at")
    reads = _by_task(Read.objects.submitted(), "item__task", tasks, "reader", "blind", "values", "unknown")
    own = [
        responses,
        reads,
        _by_task(Reference.objects.current(), "item__task", tasks, "source", "values", "unknown"),
        _by_task(RunTask.objects.all(), "task", tasks, "chosen_at"),
        _by_task(Grade.objects.all(), "field__task", tasks, "superseded", "blind", "marks", "harm", "rank"),
    ]
    common = _digest(shared)
    of_tasks = {task: _digest([common, *(part.get(task, (0, ""))[1] for part in own)]) for task in tasks}
    effort = _efforts(tasks)
    size = round(sum(n * effort[task] for task, (n, _) in [*responses.items(), *reads.items()]))
    return Fingerprint(era_of(study), _digest([common, *of_tasks.values()]), of_tasks, cases, size)


def era_of(study: Study) -> str:
    erasures = study.audit_entries.filter(action="case.erased").count()
    return f"{_code()} {study.created_at.isoformat()} {erasures}"


_moment: ContextVar[dict[int, Fingerprint] | None] = ContextVar("moment", default=None)


@contextmanager
def one_moment() -> Iterator[None]:
    """Within this, each study's fingerprint is read once. It can decorate a view that only reads."""
    token = _moment.set({})
    try:
        yield
    finally:
        _moment.reset(token)


def present_fingerprint(study: Study) -> Fingerprint:
    known = _moment.get()
    if known is None:
        return fingerprint_of(study)
    if study.pk not in known:
        known[study.pk] = fingerprint_of(study)
    return known[study.pk]


def _efforts(tasks: list[int]) -> dict[int, float]:
    """Eight options take about as long to score as the rest of a response. Testing areas under curves takes longer."""
    effort = dict.fromkeys(tasks, 1.0)
    fields = Field.objects.filter(task__in=tasks).values_list("task", "task__primary_metric", "option_definitions")
    for task, metric, options in fields:
        effort[task] += len(options) / (2 if metric in ("auroc", "auprc") else 8)
    return effort


def _contents(rows: QuerySet[Any], *columns: str) -> str:
    """With no columns named, all of them."""
    named = ("pk", *columns) if columns else [field.name for field in rows.model._meta.concrete_fields]
    return _digest([rows.aggregate(contents=_Contents(*named))["contents"] or ""])


def _by_task(rows: QuerySet[Any], task: str, tasks: list[int], *columns: str) -> dict[int, tuple[int, str]]:
    """The number of each task's rows, and their digest."""
    groups = rows.filter(**{f"{task}__in": tasks}).order_by().values_list(task)
    found = groups.annotate(n=Count("*"), contents=_Contents("pk", *columns))
    return {pk: (n, _digest([contents])) for pk, n, contents in found}


def _digest(texts: list[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


@cache
def _code() -> str:
    digest = hashlib.sha256()
    for package in (annotations, evaluations):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()

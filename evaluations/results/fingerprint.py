"""A digest of everything that results are made from, which the database works out without sending the rows."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Aggregate, Count, QuerySet, Sum, TextField
from django.db.models.sql.compiler import SQLCompiler

import annotations
import evaluations
from annotations.cases.models import CaseAttachment, Item
from annotations.reads.models import ListedPoint, Read, Reference
from annotations.studies.models import Field, Study
from evaluations.grading.models import Grade, Quota, Verdict
from evaluations.runs.models import Response, Run, RunTask


@dataclass(frozen=True)
class Fingerprint:
    era: str
    """Changes with the code and with an erasure. A value of another era is never shown, even as out of date."""
    digest: str
    size: int
    """The number of responses and reads."""


class _Contents(Aggregate):
    """A text that differs when any of these columns does, in any row."""

    template = "group_concat(json_array(%(expressions)s))"
    output_field = TextField()

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper, **extra: Any) -> Any:
        # A sum does not depend on the order in which rows are read.
        template = "sum(hashtextextended(ROW(%(expressions)s)::text, 0))::text"
        return self.as_sql(compiler, connection, template=template, **extra)


def fingerprint_of(study: Study) -> Fingerprint:
    """Rows that can be edited are read by content, so that no step has to announce a change.

    Responses are too long for that and have `updated_at`. Verdicts and listed points are only added or deleted.
    """
    tasks, runs = study.tasks.values("pk"), Run.objects.filter(study=study)
    fields = Field.objects.filter(task__in=tasks)
    grades = Grade.objects.filter(field__in=fields.values("pk"))
    references = Reference.objects.current().filter(item__task__in=tasks)
    responses = _contents(Response.objects.filter(run__in=runs.values("pk")), "status", "updated_at")
    reads = _contents(Read.objects.submitted().filter(item__task__in=tasks), "reader", "blind", "values", "unknown")
    parts = [
        responses,
        reads,
        *map(_contents, (Study.objects.filter(pk=study.pk), study.tasks.all(), fields, study.judges.all())),
        _contents(study.members.all(), "name"),
        _contents(study.cases.all(), "key", "patient", "metadata", "exclusion", "lot"),
        _contents(CaseAttachment.objects.filter(case__study=study), "attachment"),
        _contents(Item.objects.filter(task__in=tasks), "case", "key", "options", "accepted"),
        _contents(references, "source", "values", "unknown"),
        _contents(runs, "condition", "trial", "state", *(f"model__{name}" for name in _OF_MODELS)),
        _contents(RunTask.objects.filter(task__in=tasks), "chosen_at"),
        _contents(Quota.objects.filter(run__study=study)),
        _contents(grades, "superseded", "blind", "marks", "harm", "rank"),
        _presence(Verdict.objects.filter(grade__in=grades.values("pk"))),
        _presence(ListedPoint.objects.filter(reference__in=references.values("pk"))),
    ]
    digest = hashlib.sha256()
    for count, text in parts:
        digest.update(f"{count}:{text}\n".encode())
    return Fingerprint(era_of(study), digest.hexdigest(), responses[0] + reads[0])


_OF_MODELS = ("name", "kind", "input_price", "output_price")


def era_of(study: Study) -> str:
    erasures = study.audit_entries.filter(action="case.erased").count()
    return f"{_code()} {study.created_at.isoformat()} {erasures}"


def _contents(rows: QuerySet[Any], *columns: str) -> tuple[int, object]:
    """With no columns named, all of them."""
    named = ("pk", *columns) if columns else [field.name for field in rows.model._meta.concrete_fields]
    found = rows.aggregate(n=Count("*"), contents=_Contents(*named))
    return found["n"], found["contents"]


def _presence(rows: QuerySet[Any]) -> tuple[int, object]:
    """Ids only ever rise, so new rows cannot add up to the same sum as those that they replace."""
    found = rows.aggregate(n=Count("*"), ids=Sum("pk"))
    return found["n"], found["ids"]


@cache
def _code() -> str:
    digest = hashlib.sha256()
    for package in (annotations, evaluations):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()

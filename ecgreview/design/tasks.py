"""Adding, changing and removing the tasks of a study that exists."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from json import dumps, loads
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.changes import Change, tasks_changed
from annotations.cases.curation import add_to_task
from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.reads.models import Read, Reference
from annotations.reads.queue import fully_read
from annotations.reads.references import settle
from annotations.studies import audit
from annotations.studies.definitions import Kind, TaskDefinition
from annotations.studies.design import field_columns, task_columns, task_definition_of
from annotations.studies.models import Field, Study, Task
from ecgreview.design.rules import Objection, Usage, newly_offered, objections, options_differ
from evaluations.runs.models import Response

_BATCH = 2000


class ChangeRefusal(Refusal):
    def __init__(self, found: list[Objection]) -> None:
        super().__init__(" ".join(objection.reason for objection in found))
        self.objections = found


def change_task(task: Task, definition: TaskDefinition, actor: User | None, *, seen: str = "") -> Task:
    """Return the task as it now is. `seen` is the fingerprint of the definition that the person started from."""
    with transaction.atomic():
        task = _lock(task)
        old = task_definition_of(task)
        if definition == old:
            return task
        if found := check_task(task.study, task, definition, seen):
            raise ChangeRefusal(found)
        _change_fields(task, old, definition)
        reoffered = {"options_changed_at": timezone.now()} if options_differ(old, definition) else {}
        Task.objects.filter(pk=task.pk).update(**task_columns(definition), **reoffered)
        task = Task.objects.get(pk=task.pk)
        if changed := _differences(old, task_definition_of(task)):
            audit.record(task.study, actor, "task.changed", task, settings=changed)
        tasks_changed(task.study, [task])
    if any(name.endswith(".tolerance") for name in changed):
        settle(task.study, fully_read(task.study).filter(task=task))
    return task


def check_task(study: Study, task: Task | None, definition: TaskDefinition, seen: str = "") -> list[Objection]:
    """Why the study could not have this definition in place of `task`, or as a new task."""
    found = []
    if study.tasks.filter(slug__iexact=definition.slug).exclude(pk=task.pk if task else 0).exists():
        found.append(
            Objection(("slug",), f"The study already has a task “{definition.slug}”. Choose another short name.")
        )
    if task is None:
        return found
    old = task_definition_of(task)
    if seen and seen != old.fingerprint:
        overtaken = (
            "Someone else changed this task while you had it open, and saving would undo their work. "
            "Open the task again in a new tab, and make your changes there."
        )
        return [Objection((), overtaken)]
    return [*found, *objections(old, definition, Usage(task))]


def ask_of_every_case(task: Task, actor: User | None) -> int:
    """Returns how many cases gained an item."""
    return add_to_task(task, list(task.study.cases.values_list("pk", flat=True)), actor)


@transaction.atomic
def remove_task(task: Task, actor: User | None) -> None:
    task = _lock(task)
    if Usage(task).answered:
        raise Refusal(f"“{task}” has answers, or a reader has it open, so it stays. You can leave it out of runs.")
    for share in task.shares.select_related("member"):
        # Someone with no share of the tasks reads them all.
        if share.member.shares.exclude(task=None).count() == 1:
            raise Refusal(f"“{task}” is the only task that {share.member} reads. Give them another under Work first.")
    audit.record(task.study, actor, "task.removed", task, slug=task.slug, items=task.items.count())
    tasks_changed(task.study, change=Change.RESULTS)  # First, since a refresh writes the items' entries.
    task.items.all().delete()
    task.fields.all().delete()
    task.delete()


def _lock(task: Task) -> Task:
    """Wait for the answers that are being stored, and hold back others. Those steps too lock the case first."""
    Study.objects.select_for_update(no_key=True).get(pk=task.study_id)  # As imports and launches do.
    cases = Case.objects.filter(pk__in=task.items.values("case")).order_by("pk")
    list(cases.select_for_update(no_key=True).values_list("pk"))
    try:
        return Task.objects.select_for_update().get(pk=task.pk)
    except Task.DoesNotExist:
        raise Refusal("Someone else has just removed this task.") from None


def _change_fields(task: Task, old: TaskDefinition, new: TaskDefinition) -> None:
    before = {field.slug: (field, was) for field, was in zip(task.field_list, old.fields, strict=True)}
    first_with_options = next((field for field in task.field_list if field.has_options), None)
    task.fields.exclude(slug__in=[definition.slug for definition in new.fields]).delete()
    for position, definition in enumerate(new.fields):
        columns = {"position": position, **field_columns(definition)}
        if definition.slug not in before:
            _mark_field_missing(task.fields.create(**columns))
            continue
        field, was = before[definition.slug]
        if definition.kind == Kind.LABELS:
            _mark_labels_unknown(field, newly_offered(was, definition), takes_own_options=field == first_with_options)
        # An option that was retired from the start has no date: nobody was ever offered it.
        dates = field.retirements | dict.fromkeys(newly_offered(definition, was), timezone.now().isoformat())
        retired = {option.value for option in definition.options if option.retired}
        retirements = {value: date for value, date in dates.items() if value in retired}
        Field.objects.filter(pk=field.pk).update(retirements=retirements, **columns)


def _differences(old: TaskDefinition, new: TaskDefinition) -> list[str]:
    """The names of the settings that differ, such as `prompt` and `diagnoses.options`."""
    before = {field.slug: field for field in old.fields}
    return [name for name, value in new if value != getattr(old, name)] + [
        f"{field.slug}.{name}"
        for field in new.fields
        if field.slug in before
        for name, value in field
        if value != getattr(before[field.slug], name)
    ]


def _mark_labels_unknown(field: Field, labels: Sequence[str], *, takes_own_options: bool) -> None:
    """So that silence about a new or restored label is not taken for "no". `field` is as it was before.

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


def _mark_field_missing(field: Field) -> None:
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

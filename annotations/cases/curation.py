"""Steps that a lead takes on many cases at once. Each returns how many cases it changed."""

from collections.abc import Iterator, Mapping, Sequence

from django.db import transaction
from django.db.models import Q, QuerySet

from annotations.accounts.models import User
from annotations.cases.changes import items_changed
from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.models import Study, Task
from annotations.tables.cells import as_text

TAGS = "tags"
"""The metadata that holds a case's tags, joined by semicolons."""

_BATCH = 2000


def split_values(value: object) -> list[str]:
    """The parts of a metadata value that may list several things."""
    parts = map(as_text, value) if isinstance(value, list) else as_text(value).split(";")
    return [part.strip() for part in parts if part.strip()]


def has_value(metadata: Mapping[str, object], name: str, wanted: str) -> bool:
    """Whether the value, or one of its parts, is the wanted one. With none wanted, whether there is a value."""
    if not (whole := as_text(metadata.get(name))):
        return False
    return not wanted or wanted.casefold() in map(str.casefold, [whole, *split_values(metadata[name])])


@transaction.atomic
def exclude(study: Study, case_ids: Sequence[int], reason: str, actor: User | None) -> int:
    """Leave cases out of queues, runs and scores. One that is already excluded keeps its first reason."""
    if not reason.strip():
        raise Refusal("Give a reason for excluding these cases. Journals ask for it.")
    changed = sum(cases.filter(exclusion="").update(exclusion=reason.strip()) for cases in _batches(study, case_ids))
    return _logged(study, actor, "cases.excluded", changed, case_ids)


@transaction.atomic
def include(study: Study, case_ids: Sequence[int], actor: User | None) -> int:
    changed = sum(cases.exclude(exclusion="").update(exclusion="") for cases in _batches(study, case_ids))
    return _logged(study, actor, "cases.included", changed, case_ids)


@transaction.atomic
def set_tag(study: Study, case_ids: Sequence[int], tag: str, actor: User | None, *, present: bool = True) -> int:
    """Add a tag, or remove it. Letter case does not make a different tag."""
    tag = tag.strip()
    if not tag or ";" in tag:
        raise Refusal("Give one tag, without a semicolon.")
    total = 0
    for cases in _batches(study, case_ids):
        changed = [case for case in cases.select_for_update(no_key=True) if _retag(case, tag, present)]
        # Many times quicker than `bulk_update`. The rows are locked, so none is created.
        Case.objects.bulk_create(changed, update_conflicts=True, update_fields=["metadata"], unique_fields=["pk"])
        total += len(changed)
    return _logged(study, actor, "cases.tagged" if present else "cases.untagged", total, case_ids)


@transaction.atomic
def add_to_task(task: Task, case_ids: Sequence[int], actor: User | None) -> int:
    """Give an item of the task to each case that has none, unless its author's draft has yet to be accepted."""
    if any(field.has_options and not field.options for field in task.field_list):
        raise Refusal(f"Each question of '{task.name}' has options of its own. Import its questions from a table.")
    total = 0
    for cases in _batches(task.study, case_ids):
        locked = set(cases.select_for_update(no_key=True).values_list("pk", flat=True))
        barred = Item.objects.filter(Q(task=task) | Q(accepted=False), case__in=locked)
        lacking = locked - set(barred.values_list("case", flat=True))
        total += len(Item.objects.bulk_create(Item(case_id=case_id, task=task) for case_id in sorted(lacking)))
    return _logged(task.study, actor, "cases.added_to_task", total, case_ids, task=task.slug)


def _retag(case: Case, tag: str, present: bool) -> bool:
    tags = split_values(case.metadata.get(TAGS))
    others = [other for other in tags if other.casefold() != tag.casefold()]
    if (others != tags) == present:
        return False
    case.metadata[TAGS] = ";".join([*others, tag] if present else others)
    if not case.metadata[TAGS]:
        del case.metadata[TAGS]
    return True


def _batches(study: Study, case_ids: Sequence[int]) -> Iterator[QuerySet[Case]]:
    ordered = sorted(case_ids)  # Two steps that lock in the same order cannot deadlock.
    for start in range(0, len(ordered), _BATCH):
        yield study.cases.filter(pk__in=ordered[start : start + _BATCH]).order_by("pk")


def _logged(
    study: Study, actor: User | None, action: str, changed: int, case_ids: Sequence[int], **details: str
) -> int:
    if changed:
        audit.record(study, actor, action, study, cases=changed, **details)
        for cases in _batches(study, case_ids):
            items_changed(study, Item.objects.filter(case__in=cases.values("pk")))
    return changed

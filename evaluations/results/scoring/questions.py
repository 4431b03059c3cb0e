"""A study's items with their current references, and the patients by which they are resampled."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Q

from annotations.cases.models import Item, ItemQuerySet
from annotations.reads.models import ListedPoint, Read, Reference
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Study, Task
from evaluations.results.scoring.scope import EVERYTHING, Scope

_MOST_IDS_IN_A_QUERY = 10_000


class Point(NamedTuple):
    pk: int
    field: int
    weight: float
    critical: bool
    negative: bool


@dataclass(frozen=True)
class Question:
    """An item. Its numbers follow the order of case ids, so they are the same in any installation."""

    number: int
    case: int
    patient: int
    task: int
    own_options: list[str]
    truth: dict[str, Any]
    unknown: dict[str, list[str]]
    points: list[Point]
    pk: int
    case_pk: int
    lot: int
    """Its case's place in the random order of the queues."""

    def options(self, field: Field) -> list[str]:
        if self.own_options and field == next((other for other in field.task.field_list if other.has_options), None):
            return self.own_options
        return [option.value for option in field.options]

    def unscored(self, field: Field) -> set[str]:
        """The labels that count neither way: those left unknown, and retired ones, which are no longer offered."""
        retired = (option.value for option in field.options if option.retired and not self.own_options)
        return {*self.unknown.get(field.slug, ()), *(retired if field.kind == Kind.LABELS else ())}

    def points_of(self, field: Field) -> list[Point]:
        return [point for point in self.points if point.field == field.pk]

    def has_reference(self, field: Field) -> bool:
        return field.slug in self.truth or (field.is_text and bool(self.points_of(field)))


@dataclass(frozen=True)
class Questions:
    tasks: list[Task]
    by_item: dict[int, Question]
    strata: list[int]
    """How many patients each group of tasks has. Tasks that share a patient are in one group."""
    items: ItemQuerySet
    """For narrowing other queries. It holds all of `by_item`, and for a large subgroup more."""


def load_questions(study: Study, scope: Scope = EVERYTHING) -> Questions:
    included = Item.objects.included(study)
    # Sorted here, because databases differ in how they order text.
    columns = ("case__key", "task", "key", "pk", "case", "case__random_order", "case__patient", "options")
    items = sorted(included.values_list(*columns))
    if scope.subgroups:
        admitted = {pk for pk, metadata in study.cases.values_list("pk", "metadata") if scope.admits(metadata)}
        items = [item for item in items if item[4] in admitted]
        if len(items) <= _MOST_IDS_IN_A_QUERY:
            included = Item.objects.filter(pk__in=[item[3] for item in items])
    references = Reference.objects.current().filter(item__in=included)
    if scope.blind:
        unblinded = Read.objects.submitted().filter(item__in=included, blind=False).values("item")
        references = references.filter(~Q(item__in=unblinded) | Q(source=Reference.Source.IMPORTED))
    truths: dict[int, tuple[dict[str, Any], dict[str, list[str]]]] = defaultdict(lambda: ({}, {}))
    truths |= {item: (values, unknown) for item, values, unknown in references.values_list("item", "values", "unknown")}
    points = defaultdict(list)
    listed = ListedPoint.objects.filter(reference__in=references)
    for item, *point in listed.values_list("reference__item", *(f"key_point__{name}" for name in Point._fields)):
        points[item].append(Point(*point))

    first_cases: dict[str, str] = {}
    patient_of = {case: first_cases.setdefault(patient, case) if patient else case for case, *_, patient, _ in items}
    stratum_of = _strata([(patient_of[case], task) for case, task, *_ in items])
    patients = {patient: n for n, patient in enumerate(sorted(stratum_of, key=lambda key: (stratum_of[key], key)))}
    cases = {case: n for n, case in enumerate(patient_of)}
    by_item = {
        pk: Question(n, cases[case], patients[patient_of[case]], task, options, *truths[pk], points[pk], pk, *ids)
        for n, (case, task, _, pk, *ids, _, options) in enumerate(items)
    }
    sizes = Counter(stratum_of.values())
    return Questions(
        list(study.tasks.prefetch_related("fields")), by_item, [sizes[key] for key in sorted(sizes)], included
    )


def _strata(asked: list[tuple[str, int]]) -> dict[str, int]:
    """For each patient, the first of all the tasks that shared patients link to theirs."""
    group = {task: task for _, task in asked}
    first_task: dict[str, int] = {}
    for patient, task in asked:
        low, high = sorted((group[first_task.setdefault(patient, task)], group[task]))
        if low != high:
            group = {key: low if value == high else value for key, value in group.items()}
    return {patient: group[task] for patient, task in first_task.items()}

"""Each text that is to be graded, with the grades that people have given it.

The queries are flat and the rules are in Python: as subqueries, they misled PostgreSQL into plans that took seconds.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from annotations.cases.models import Case, lot_below
from annotations.reads.models import ListedPoint, Reference
from annotations.studies.models import Field, Study
from annotations.work.queries import fetch
from evaluations.grading.models import Grade
from evaluations.runs.models import Response

# A multiplier of the Lehmer generator. The lot itself orders the queue and picks the cases that are read twice.
_REDRAW = 48271


class Given(NamedTuple):
    grader: int
    settled: bool
    complete: bool
    """With a verdict on every key point of the present reference."""
    spread: float | None


@dataclass(slots=True)
class Text:
    """One text field of one response. A refusal or an empty reply has none, and needs no grader."""

    response: int
    field: int
    run: int
    item: int
    case: int
    lot: int
    referenced: bool
    wanted: int
    """How many graders it needs."""
    grades: Sequence[Given]

    @property
    def is_graded(self) -> bool:
        return any(grade.complete for grade in self.grades)

    @property
    def is_stale(self) -> bool:
        return bool(self.grades) and not self.is_graded

    @property
    def is_settled(self) -> bool:
        return any(grade.complete and grade.settled for grade in self.grades)

    @property
    def is_due(self) -> bool:
        return not self.grades or (sum(grade.complete for grade in self.grades) < self.wanted and not self.is_settled)

    def is_due_from(self, grader: int) -> bool:
        return self.is_due and not any(grade.complete and grade.grader == grader for grade in self.grades)

    def is_disputed(self, threshold: float) -> bool:
        """Its graders differ by more than the threshold, or the grade that settled it has gone stale."""
        raised = any(grade.settled or (grade.complete and (grade.spread or 0) > threshold) for grade in self.grades)
        return raised and not self.is_settled and not self.is_due

    @property
    def graders(self) -> set[int]:
        return {grade.grader for grade in self.grades if not grade.settled}


def load_texts(
    study: Study, repeats: Mapping[tuple[int, int], float], fields: Sequence[Field], item_ids: Collection[int] | None
) -> list[Text]:
    """Those of the items, or with None of the whole study, up to the `repeats` given by run and task."""
    if not fields:
        return []
    slugs = sorted({field.slug for field in fields})
    of_task = defaultdict(list)
    for each in fields:
        of_task[each.task_id].append((each.pk, slugs.index(each.slug)))
    scope, ids = ("item__task__in", list(of_task)) if item_ids is None else ("item__in", list(item_ids))

    def references(ids: list[int]) -> QuerySet[Reference, Any]:
        return Reference.objects.current().filter(**{scope: ids}).values_list("item", "item__task", *_has_text(slugs))

    def responses(ids: list[int]) -> QuerySet[Response, Any]:
        kept = Response.objects.filter(**{scope: ids}, item__case__exclusion="", item__accepted=True)
        columns = ("pk", "run", "repeat", "item", "item__task", "item__case", "item__case__lot")
        return kept.exclude(item__case__split__in=Case.FOR_FITTING).values_list(*columns, *_has_text(slugs))

    referenced: set[tuple[int, int]] = set()
    wordless = False
    for item, task, *has in fetch(references, ids):
        referenced.update((item, field) for field, n in of_task[task] if has[n])
        wordless |= not all(has[n] for _, n in of_task[task])
    if wordless:
        listed = ListedPoint.objects.filter(reference__in=references(ids).values("pk"))
        referenced.update(listed.values_list("reference__item", "key_point__field").distinct())

    grades, cycle, twice = _grades(fields, item_ids), lot_below(1), lot_below(study.double_grade_share)
    texts = []
    for pk, run, repeat, item, task, case, lot, *has in fetch(responses, ids):
        wanted = 2 if lot * _REDRAW % cycle < twice else 1
        for field, n in of_task[task]:
            if has[n] and repeat <= repeats.get((run, task), 0):
                given = grades.get((pk, field), ())
                texts.append(Text(pk, field, run, item, case, lot, (item, field) in referenced, wanted, given))
    return texts


def _has_text(slugs: list[str]) -> list[ExpressionWrapper[Q]]:
    return [ExpressionWrapper(Q(values__has_key=slug), BooleanField()) for slug in slugs]


def _grades(fields: Sequence[Field], item_ids: Collection[int] | None) -> dict[tuple[int, int], list[Given]]:
    """By response and field."""
    scope = "field__in" if item_ids is None else "response__item__in"
    ids = [field.pk for field in fields] if item_ids is None else list(item_ids)
    columns = ("pk", "response", "field", "grader", "source", "spread", "sheet__reference__is_current")
    rows = fetch(lambda ids: Grade.objects.standing().by_people().filter(**{scope: ids}).values_list(*columns), ids)
    # A sheet is submitted whole, so its verdicts need no counting until its reference is replaced.
    complete: set[int] = set()
    if not all(row[-1] for row in rows):
        standing = Grade.objects.standing().by_people().filter(**{scope: ids})
        complete.update(standing.exclude(sheet__reference__is_current=True).complete().values_list("pk", flat=True))
    grades, settled = defaultdict(list), Grade.Source.ADJUDICATED.value
    for pk, response, field, grader, source, spread, is_current in rows:
        grades[response, field].append(Given(grader, source == settled, is_current or pk in complete, spread))
    return grades

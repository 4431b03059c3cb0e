"""Giving a reply the grades of an identical one, so that nobody grades the same words twice."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from django.db.models import Exists, OuterRef, QuerySet

from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Case, Item
from annotations.studies import audit
from annotations.studies.models import Field, Study
from evaluations.grading.grades import NewGrade, assessment_of, new_grade, store_grades
from evaluations.grading.models import Grade, GradingEntry, Sheet
from evaluations.runs.models import Response


def alike(texts: Mapping[int, str]) -> list[list[int]]:
    """The ids of these texts, with those of identical ones together."""
    groups = defaultdict(list)
    for pk in sorted(texts):
        groups[texts[pk].strip()].append(pk)
    return list(groups.values())


def share_grades(study: Study, items: QuerySet[Item]) -> None:
    """Only grades made on a sheet are shared: an imported table says what it says.

    They may come from a run that has been replaced, so that running a model again costs only its new replies.
    """
    graded = Sheet.objects.filter(item=OuterRef("item"), state=Sheet.State.SUBMITTED)
    lacking = GradingEntry.objects.filter(
        Exists(graded),
        needs__in=[*GradingEntry.DUE, GradingEntry.Need.SENIOR],
        item__in=items,
    )
    authors: dict[tuple[int, int], dict[int, int | None]] = defaultdict(dict)
    for item_id, field_id, response_id, author in lacking.values_list("item", "field", "response", "author"):
        authors[item_id, field_id][response_id] = author
    if not authors:
        return
    values: dict[int, dict[int, dict[str, str]]] = defaultdict(dict)
    responses = Response.objects.filter(item__in=lacking.values("item"))
    for item_id, pk, of_response in responses.values_list("item", "pk", "values"):
        values[item_id][pk] = of_response
    fields = Field.objects.select_related("task").in_bulk({field_id for _, field_id in authors})
    for (item_id, field_id), due in authors.items():
        field = fields[field_id]
        texts = {pk: each[field.slug] for pk, each in values[item_id].items() if field.slug in each}
        if groups := [ids for ids in alike(texts) if len(ids) > 1 and due.keys() & ids]:
            _share(study, Item(pk=item_id, task=field.task), field, groups, due)


def _share(study: Study, item: Item, field: Field, groups: list[list[int]], due: Mapping[int, int | None]) -> None:
    """`due` has the responses that lack a grade, each with the member who wrote it, if one did."""
    # Waiting here for whoever holds the case could deadlock. At worst, someone grades the same words again.
    if not Case.objects.select_for_update(no_key=True, skip_locked=True, of=["self"]).filter(items=item):
        return
    of_item = Grade.objects.standing().by_people().filter(response__item=item).order_by("pk")
    grades = [
        each for each in of_item.select_related("grader").prefetch_related("verdicts") if each.field_id == field.pk
    ]
    if copies := [copy for ids in groups for copy in _copies(ids, grades, due, field)]:
        store_grades(copies, grades)
        audit.record(study, None, "grades.shared", item, responses=len({each.grade.response_id for each in copies}))
        items_changed(study, [item], Change.GRADES)


def _copies(ids: list[int], grades: list[Grade], due: Mapping[int, int | None], field: Field) -> Iterator[NewGrade]:
    of_group = [grade for grade in grades if grade.response_id in ids]
    given = {(grade.response_id, _voice(grade)) for grade in of_group}
    for voice, grade in {_voice(grade): grade for grade in of_group if grade.sheet_id}.items():
        columns = {"source": grade.source, "blind": grade.blind, "sheet_id": grade.sheet_id}
        for pk in ids:
            if grade.grader and pk in due and due[pk] != grade.grader_id and (pk, voice) not in given:
                yield new_grade(pk, field, grade.grader, assessment_of(grade), **columns)


def _voice(grade: Grade) -> int | None:
    """A response has one standing grade from each grader, and one from all seniors together."""
    return grade.grader_id if grade.source == Grade.Source.HUMAN else None

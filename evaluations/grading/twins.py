"""Giving a reply the grades of an identical one, so that nobody grades the same words twice."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from django.db.models import QuerySet

from annotations.cases.models import Item
from annotations.studies import audit
from annotations.studies.models import Field
from annotations.work.queries import fetch
from evaluations.grading.backlog import Backlog
from evaluations.grading.differences import compare_graders
from evaluations.grading.grades import assessment_of, store_grade
from evaluations.grading.models import Grade
from evaluations.runs.models import Response


def by_text(item: Item, field: Field, among: Container[int] | None = None) -> list[list[int]]:
    """The ids of the item's responses, with those of identical texts together."""
    groups = defaultdict(list)
    rows = fetch(lambda item: Response.objects.filter(item=item).order_by("pk").values_list("pk", "values"), item.pk)
    for pk, values in rows:
        if field.slug in values and (among is None or pk in among):
            groups[values[field.slug].strip()].append(pk)
    return list(groups.values())


def share_grades(backlog: Backlog, item: Item, fields: Iterable[Field]) -> None:
    """The caller holds the case's lock. Only grades made on a sheet are shared: an imported table says what it says.

    They may come from a run that has been replaced, so that running a model again costs only its new replies.
    """
    for field in fields:
        if not fetch(lambda item, field: _made(item, field).exclude(sheet=None).values("pk")[:1], item.pk, field.pk):
            continue
        if not (groups := [ids for ids in by_text(item, field) if len(ids) > 1]):
            continue
        grades = list(
            _made(item.pk, field.pk).order_by("pk").select_related("grader", "sheet").prefetch_related("verdicts")
        )
        authors = dict(backlog.responses.filter(item=item).values_list("pk", "run__reader_run__author"))
        shared = [pk for ids in groups for pk in _share(ids, grades, authors, field)]
        if shared:
            compare_graders(shared, field)
            audit.record(backlog.study, None, "grades.shared", item, responses=len(set(shared)))


def _made(item: int, field: int) -> QuerySet[Grade]:
    return Grade.objects.standing().filter(response__item=item, field=field).by_people()


def _share(ids: list[int], grades: list[Grade], authors: Mapping[int, int | None], field: Field) -> list[int]:
    """`authors` has every response that is to be graded, with the member who wrote it, if one did."""
    alike = [grade for grade in grades if grade.response_id in ids]
    latest = {_voice(grade): grade for grade in alike if grade.sheet}
    given = {(grade.response_id, _voice(grade)) for grade in alike}
    shared = []
    for voice, grade in latest.items():
        for pk in ids:
            if grade.grader and pk in authors and authors[pk] != grade.grader_id and (pk, voice) not in given:
                source = Grade.Source(grade.source)
                store_grade(
                    pk, field, grade.grader, assessment_of(grade), source=source, blind=grade.blind, sheet=grade.sheet
                )
                shared.append(pk)
    return shared


def _voice(grade: Grade) -> int | None:
    """A response has one standing grade from each grader, and one from all seniors together."""
    return grade.grader_id if grade.source == Grade.Source.HUMAN else None

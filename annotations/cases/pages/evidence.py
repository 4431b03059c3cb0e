"""Everything that was said about one case, gathered so that a score can be followed back to it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Prefetch, Subquery, prefetch_related_objects
from django.db.models.functions import Coalesce

from annotations.cases.models import Case, CaseAttachment, Item
from annotations.reads.models import Read, Reference
from evaluations.grading.models import Grade, Verdict
from evaluations.grading.models.judging import Judge
from evaluations.runs.models import Call, Response
from evaluations.runs.models.manual import Correction


@dataclass(frozen=True)
class SentImage:
    sha256: str
    masked_since: bool


@dataclass(frozen=True)
class Graded:
    grade: Grade
    marks: dict[str, float]
    """By the criterion's name."""


@dataclass(frozen=True)
class Exchange:
    response: Response
    images: list[SentImage]
    grades: list[Graded]
    edited_since: bool


@dataclass(frozen=True)
class ItemEvidence:
    item: Item
    references: list[Reference]
    """The present version first."""
    reads: list[Read]
    exchanges: list[Exchange]


def evidence_of(case: Case) -> list[ItemEvidence]:
    references = Reference.objects.with_points().select_related("author").order_by("-version")
    reads = Read.objects.exclude(state=Read.State.DRAFT).select_related("reader").order_by("reader__name", "pk")
    responses = (
        Response.objects.counting(case.study)
        .select_related("run__model")
        .prefetch_related(*_of_response(case))
        .order_by("run__model__name", "run__condition", "repeat")
    )
    items = case.items.order_by("task", "pk").prefetch_related(
        "task__fields",
        Prefetch("references", references),
        Prefetch("reads", reads),
        Prefetch("responses", responses),
    )
    links = list(case.attachment_links.prefetch_related("attachment__renderings"))
    return [
        ItemEvidence(
            item,
            list(item.references.all()),
            list(item.reads.all()),
            [_exchange(case, response, links) for response in item.responses.all()],
        )
        for item in items
    ]


def exchange_of(response: Response) -> Exchange:
    """Of any response, even one that does not count."""
    case = response.item.case
    prefetch_related_objects([response], *_of_response(case))
    return _exchange(case, response, list(case.attachment_links.prefetch_related("attachment__renderings")))


def images_sent(response: Response, links: list[CaseAttachment]) -> list[SentImage]:
    """A response's images are in the order of its case's attachments."""
    masked = {
        n: {link.attachment_id, *(rendering.sha256 for rendering in link.attachment.renderings.all())}
        for n, link in enumerate(links)
        if link.original_sha256
    }
    return [SentImage(sha256, n in masked and sha256 not in masked[n]) for n, sha256 in enumerate(response.images)]


def _of_response(case: Case) -> list["Prefetch[Any]"]:
    counted = Grade.objects.filter(Judge.objects.counted_grades(case.study), pk=OuterRef("pk"))
    judge = Judge.objects.filter(runs=OuterRef("judge_run")).values("name")
    grades = (
        Grade.objects.select_related("field")
        .annotate(by=Coalesce("grader__name", Subquery(judge)), set_aside=~Exists(counted))
        .order_by("superseded", "set_aside", "by", "-pk")
    )
    verdicts = Verdict.objects.select_related("key_point").order_by("key_point")
    return [
        Prefetch("calls", Call.objects.order_by("turn")),
        Prefetch("corrections", Correction.objects.standing().select_related("field", "resolution__member")),
        Prefetch("grades", grades),
        Prefetch("grades__verdicts", verdicts),
    ]


def _exchange(case: Case, response: Response, links: list[CaseAttachment]) -> Exchange:
    names = {criterion.slug: criterion.name for criterion in response.item.task.rubric.criteria}
    grades = [
        Graded(grade, {names.get(slug) or slug: mark for slug, mark in grade.marks.items()})
        for grade in response.grades.all()
    ]
    answered = [call.finished_at for call in response.calls.all() if call.finished_at]
    edited_since = bool(case.edited_at and answered and min(answered) < case.edited_at)
    return Exchange(response, images_sent(response, links), grades, edited_since)

"""Everything that was said about one case, gathered so that a score can be followed back to it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Prefetch, Subquery, prefetch_related_objects
from django.db.models.functions import Coalesce
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.cases import storage
from annotations.cases.models import Attachment, Case, CaseAttachment, Exposure, Item
from annotations.ecg.pictures import PNG
from annotations.reads.models import Read, Reference
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.grading.judge.models import Judge
from evaluations.grading.models import Grade, Verdict
from evaluations.grading.pages.revealing import reveal
from evaluations.runs.models import Call, Rendering, Response
from evaluations.runs.models.manual import Correction


@dataclass(frozen=True)
class SentImage:
    sha256: str
    masked_since: bool


@dataclass(frozen=True)
class GradeWithMarks:
    grade: Grade
    marks: dict[str, float]
    """By the criterion's name."""


@dataclass(frozen=True)
class Exchange:
    response: Response
    images: list[SentImage]
    grades: list[GradeWithMarks]
    edited_since: bool


@dataclass(frozen=True)
class ItemEvidence:
    item: Item
    references: list[Reference]
    """The present version first."""
    reads: list[Read]
    exchanges: list[Exchange]


@member_required(Role.LEAD)
def answers(request: StudyRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(request.study.cases, pk=case_id)
    if warning := reveal(request, request.study.cases.filter(pk=case_id), list(Exposure.Kind)):
        return warning
    return render(request, "cases/answers.html", {"case": case, "evidence": evidence_of(case)})


@member_required(Role.LEAD)
def image_sent(request: StudyRequest, response_id: int, sha256: str) -> HttpResponse:
    """An image that was masked since is withheld, even if another case still has it."""
    response = get_object_or_404(Response, run__study=request.study, pk=response_id)
    if SentImage(sha256, masked_since=False) not in images_sent(
        response, list(response.item.case.attachment_links.all())
    ):
        raise Http404
    picture = Rendering.objects.filter(sha256=sha256).first() or Attachment.objects.filter(pk=sha256).first()
    return HttpResponse(storage.get(sha256), content_type=picture.media_type if picture else PNG)


def evidence_of(case: Case) -> list[ItemEvidence]:
    references = Reference.objects.with_points().select_related("author").order_by("-version")
    reads = Read.objects.exclude(state=Read.State.DRAFT).select_related("reader").order_by("reader__name", "pk")
    responses = (
        Response.objects.counting(case.study, ())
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
    counted = Grade.objects.filter(
        Judge.objects.counted_grades(case.study, case.split in Case.FOR_FITTING), pk=OuterRef("pk")
    )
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
        GradeWithMarks(grade, {names.get(slug) or slug: mark for slug, mark in grade.marks.items()})
        for grade in response.grades.all()
    ]
    answered = [call.finished_at for call in response.calls.all() if call.finished_at]
    edited_since = bool(case.edited_at and answered and min(answered) < case.edited_at)
    return Exchange(response, images_sent(response, links), grades, edited_since)

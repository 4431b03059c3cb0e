"""The senior's screen."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotations.reads import adjudication as adjudicating
from annotations.reads.adjudication import Dispute, assignments_of, disputes, unsigned
from annotations.reads.models import Adjudication, Manuscript, Reference
from annotations.reads.pages.decision_forms import Decision, SeniorRemarksForm, WordingForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Role
from annotations.studies.pages.queues import already_closed, go_to
from annotations.work import drafts


@member_required(Role.SENIOR)
@require_POST
def next_dispute(request: StudyRequest) -> HttpResponse:
    return _onwards(request)


@member_required(Role.SENIOR)
def adjudicate(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    adjudication = _own(request, draft_id)
    if not adjudication.is_open:
        return already_closed(request, adjudication)
    if adjudicating.is_overtaken(adjudication):
        messages.warning(request, adjudicating.OVERTAKEN)
        return _onwards(request)
    disputed, data = disputes(adjudication), drafts.posted(request)
    written = next((dispute.item for dispute in disputed if not dispute.item.accepted), None)
    wording = WordingForm(data, written, adjudication.typed) if written else None
    vocabulary = [
        o for field in Field.objects.filter(task__study=request.study, kind=Kind.LABELS) for o in field.options
    ]
    decisions, remarks = [Decision(data, dispute, vocabulary) for dispute in disputed], SeniorRemarksForm(data)
    forms: list[Form] = [*(form for each in decisions for form in each.forms), remarks, *filter(None, [wording])]
    if data is None:
        drafts.restore(adjudication, forms)
    elif all(form.is_valid() for form in forms):
        answers = {decision.item.pk: decision.form.answer for decision in decisions}
        try:
            adjudicating.adjudicate(
                adjudication, answers, remarks.cleaned_data["reason"], wording.wording if wording else None
            )
        except adjudicating.ReasonNeeded as refusal:
            remarks.add_error("reason", str(refusal))
        else:
            return _onwards(request)
    context = {"draft": adjudication, "decisions": decisions, "wording": wording, "remarks": remarks}
    return render(request, "reads/adjudicate.html", context | _background(adjudication, disputed))


@member_required(Role.SENIOR)
@require_POST
def save_adjudication(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, _own(request, draft_id))


@member_required(Role.SENIOR)
@require_POST
def skip_adjudication(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    adjudicating.skip_adjudication(_own(request, draft_id))
    return _onwards(request)


@member_required(Role.SENIOR)
@require_POST
def return_to_author(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    adjudicating.return_to_author(_own(request, draft_id), _remark(request, "comment"))
    messages.success(request, "That case is back with its author.")
    return _onwards(request)


@member_required(Role.SENIOR)
@require_POST
def exclude_case(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    adjudicating.exclude_case(_own(request, draft_id), _remark(request, "exclusion"))
    messages.success(request, "That case is excluded. The lead can include it again.")
    return _onwards(request)


def _own(request: StudyRequest, draft_id: UUID) -> Adjudication:
    return get_object_or_404(request.member.adjudications, pk=draft_id)


def _onwards(request: StudyRequest) -> HttpResponse:
    return go_to(request, "reads:adjudicate", adjudicating.next_adjudication(request.member))


def _remark(request: StudyRequest, name: str) -> str:
    return SeniorRemarksForm(drafts.posted(request))[name].data or ""


def _background(adjudication: Adjudication, disputed: list[Dispute]) -> dict[str, Any]:
    """What the screen shows of the case beside the answers to settle. Whatever is a reader's goes by letter."""
    case, screens = adjudication.case, assignments_of(disputed)
    comments = {(letter, read.comment) for each in disputed for letter, read in each.reads.items() if read.comment}
    returned = {assignment.returned for own in screens.values() for assignment in own}
    returned.update(Manuscript.objects.filter(item__case=case).values_list("returned", flat=True))
    agreed = Reference.objects.current().filter(item__case=case, source=Reference.Source.CONSENSUS)
    return {
        "case": case,
        "is_review": all(dispute.is_review for dispute in disputed),
        "can_be_returned": adjudicating.can_be_returned(disputed),
        "overlays": {letter: [m for each in own for m in each.measurements] for letter, own in screens.items()},
        "comments": [(letter, unsigned(case.study, comment)) for letter, comment in sorted(comments)],
        "returned": sorted(returned - {""}),
        "settled": agreed.select_related("item__task").with_points().order_by("item__task", "item"),
    }

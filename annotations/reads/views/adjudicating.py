"""The senior's screen."""

import json
from dataclasses import dataclass
from uuid import UUID

from django.forms import BoundField
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.reads import adjudication as adjudicating
from annotations.reads.adjudication import Dispute
from annotations.reads.answers import Answer
from annotations.reads.forms import NO_LABEL, AnswerForm, ReasonForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role
from annotations.studies.queues import already_closed, go_to
from annotations.work import drafts


@dataclass(frozen=True)
class _Opinion:
    letter: str
    answer: Answer
    inputs: str
    """As JSON, what the "Take" button puts into the form."""


@dataclass(frozen=True)
class _Difference:
    field: Field
    opinions: list[_Opinion]
    inputs: list[BoundField]


@member_required(Role.SENIOR)
@require_POST
def next_dispute(request: StudyRequest) -> HttpResponse:
    return go_to(request, "reads:adjudicate", adjudicating.next_adjudication(request.member))


@member_required(Role.SENIOR)
def adjudicate(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    adjudication = get_object_or_404(request.member.adjudications, pk=draft_id)
    if not adjudication.is_open:
        return already_closed(request, adjudication)
    disputes, data = adjudicating.disputes(adjudication), drafts.posted(request)
    forms, note = [_decision_form(data, dispute) for dispute in disputes], ReasonForm(data)
    if request.method != "POST":
        drafts.restore(adjudication, [*forms, note])
    elif all(form.is_valid() for form in [*forms, note]):
        adjudicating.adjudicate(
            adjudication, {form.item.pk: form.answer for form in forms}, note.cleaned_data["reason"]
        )
        return go_to(request, "reads:adjudicate", adjudicating.next_adjudication(request.member))
    context = {
        "draft": adjudication,
        "case": adjudication.case,
        "disputes": [(dispute, _differences(dispute, form)) for dispute, form in zip(disputes, forms, strict=True)],
        "note": note,
    }
    return render(request, "reads/adjudicate.html", context)


@member_required(Role.SENIOR)
@require_POST
def save_adjudication(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, get_object_or_404(request.member.adjudications, pk=draft_id))


@member_required(Role.SENIOR)
@require_POST
def skip_adjudication(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    adjudicating.skip_adjudication(get_object_or_404(request.member.adjudications, pk=draft_id))
    return go_to(request, "reads:adjudicate", adjudicating.next_adjudication(request.member))


def _decision_form(data: MultiValueDict[str, str] | None, dispute: Dispute) -> AnswerForm:
    form = AnswerForm(data, dispute.item, dispute.fields)
    for field in dispute.fields:
        if field.is_text:
            form.fields[field.slug].widget.attrs["placeholder"] = (
                "Take one reader’s text and edit it, or write your own"
            )
            form.suggest_points(field, dispute.merged_points(field))
    return form


def _differences(dispute: Dispute, form: AnswerForm) -> list[_Difference]:
    def inputs(field: Field, answer: Answer) -> str:
        value = answer.values.get(field.slug, "")
        values = (value or [NO_LABEL]) if isinstance(value, list) else [value]
        return json.dumps({form.add_prefix(field.slug): values})

    return [
        _Difference(
            field,
            [_Opinion(letter, answer, inputs(field, answer)) for letter, answer in dispute.answers.items()],
            form.inputs_of(field),
        )
        for field in dispute.fields
    ]

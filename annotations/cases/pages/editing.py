"""Editing a case's text, and erasing the case."""

import hashlib

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from annotations.accounts.pages.forms import shown_on
from annotations.cases.models import Case, CaseAttachment
from annotations.cases.pages.filters import natural
from annotations.cases.passages import Passage, Place, passages_of
from annotations.errors import Refusal
from annotations.reads.models import Read, Reference
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from ecgreview.erasure import erase_cases, remove_traces
from ecgreview.redaction import change_case
from evaluations.grading.models import Grade
from evaluations.runs.models import Call, Response


class CaseForm(forms.Form):
    """A field for each of a case's passages."""

    def __init__(self, case: Case, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.passages = passages_of(case)
        self.version = hashlib.sha256(repr([(p.address, p.text) for p in self.passages]).encode()).hexdigest()
        for passage in self.passages:
            one_line = passage.place in (Place.KEY, Place.METADATA) and "\n" not in passage.text
            self.fields[passage.address] = forms.CharField(
                label=passage.label,
                initial=passage.text,
                required=passage.place in (Place.KEY, Place.QUESTION),
                max_length=Case._meta.get_field("key").max_length if passage.place == Place.KEY else None,
                widget=forms.TextInput() if one_line else forms.Textarea({"rows": 5}),
            )

    def changes(self) -> dict[Passage, str]:
        typed = {passage: _as_typed(self.cleaned_data[passage.address]) for passage in self.passages}
        return {passage: text for passage, text in typed.items() if text != _as_typed(passage.text)}


@member_required(Role.LEAD)
def edit(request: StudyRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(request.study.cases.prefetch_related("items__task"), pk=case_id)
    form = CaseForm(case, request.POST or None)
    if form.is_valid():
        with shown_on(form):
            _save(request, case_id)
            remove_traces()
            messages.success(request, "The case was saved.")
            return redirect("cases:case", request.study.slug, case_id)
    context = {
        "case": case,
        "form": form,
        "version": request.POST.get("version", form.version),
        "sent": Call.objects.filter(response__item__case=case).exclude(prompt="").exists(),
    }
    return render(request, "cases/edit.html", context)


@member_required(Role.LEAD)
def erase(request: StudyRequest, case_id: int) -> HttpResponse:
    case = get_object_or_404(request.study.cases, pk=case_id)
    others = list(request.study.cases.filter(patient=case.patient).exclude(pk=case.pk)) if case.patient else []
    others.sort(key=lambda other: natural(other.key))
    if request.method != "POST":
        context = {
            "case": case,
            "losses": _losses(case),
            "others": others,
            "shared": CaseAttachment.objects.filter(attachment__case_links__case=case).exclude(case=case).exists(),
        }
        return render(request, "cases/erase.html", context)
    if "understood" not in request.POST:
        raise Refusal("Nothing was erased. Tick the box to confirm that it cannot be undone.")
    chosen = [case, *(other for other in others if str(other.pk) in request.POST.getlist("other"))]
    erase_cases(chosen, request.user)
    messages.success(request, f"{len(chosen):,} case{pluralize(len(chosen))} erased for good.")
    return redirect("cases:list", request.study.slug)


@transaction.atomic
def _save(request: StudyRequest, case_id: int) -> None:
    case = get_object_or_404(request.study.cases.select_for_update(), pk=case_id)
    form = CaseForm(case, request.POST)
    # An old tab would put back the identifiers that were replaced since it was opened.
    if request.POST.get("version") != form.version or not form.is_valid():
        raise Refusal("The case has changed since this page was opened. Open it again and repeat your change.")
    change_case(case, form.changes(), request.user, in_prompts="in_prompts" in request.POST)


def _as_typed(text: str) -> str:
    """Browsers change line ends, and the form trims. Neither is an edit."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _losses(case: Case) -> dict[str, int]:
    return {
        "ECGs and pictures": case.attachment_links.count(),
        "Reads, with drafts": Read.objects.filter(item__case=case).count(),
        "Versions of references": Reference.objects.filter(item__case=case).count(),
        "Responses, with their prompts and images": Response.objects.filter(item__case=case).count(),
        "Grades": Grade.objects.filter(response__item__case=case).count(),
    }

"""The settled items, and each one's history with the form that amends it."""

from dataclasses import dataclass
from itertools import pairwise

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.accounts.pages.forms import shown_on
from annotations.cases.exposure import expose
from annotations.cases.models import Case, Exposure
from annotations.cases.pseudonyms import keyed_digest
from annotations.reads import amendment
from annotations.reads.adjudication import unsigned
from annotations.reads.models import Reference
from annotations.reads.pages.decision_forms import answer_form
from annotations.reads.pages.forms import AnswerForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.work import drafts
from evaluations.grading.pages.revealing import reveal

_PER_PAGE = 25
_SHOWN = [Exposure.Kind.ANSWERS]


class AmendmentForm(forms.Form):
    use_required_attribute = False

    version = forms.IntegerField(widget=forms.HiddenInput)
    reason = forms.CharField(
        label="Reason for the amendment",
        widget=forms.Textarea({"rows": 2}),
        error_messages={"required": "Give a reason for the amendment."},
    )


@dataclass(frozen=True)
class _Version:
    reference: Reference
    reason: str
    changes: list[amendment.Edit]


@member_required(Role.SENIOR, Role.LEAD)
def references(request: StudyRequest) -> HttpResponse:
    tasks = {task.slug: task for task in request.study.tasks.all()}
    task, source = tasks.get(request.GET.get("task", "")), request.GET.get("source")
    found = amendment.amendable(request.member).filter(item__case__exclusion="")
    if task:
        found = found.filter(item__task=task)
    if source in Reference.Source.values:
        found = found.filter(source=source)
    found = found.select_related("item__case").prefetch_related("item__task__fields")
    page = Paginator(found.order_by("-created_at", "-pk"), _PER_PAGE).get_page(request.GET.get("page"))
    if warning := reveal(request, Case.objects.filter(pk__in=[each.item.case_id for each in page]), _SHOWN):
        return warning
    context = {
        "page": page,
        "rows": [(_name(request, each.item.case), each) for each in page],
        "tasks": tasks.values(),
        "sources": Reference.Source.choices,
    }
    return render(request, "reads/references.html", context)


@member_required(Role.SENIOR, Role.LEAD)
def history(request: StudyRequest, item_id: int) -> HttpResponse:
    present = _present(request, item_id)
    if warning := reveal(request, Case.objects.filter(pk=present.item.case_id), _SHOWN):
        return warning
    form = answer_form(None, present.item, [present.answer])
    form.start_from(present.answer)
    return _history_page(request, present, form, AmendmentForm(initial={"version": present.version}))


@member_required(Role.SENIOR, Role.LEAD)
@require_POST
def amend(request: StudyRequest, item_id: int) -> HttpResponse:
    present, data = _present(request, item_id), drafts.posted(request)
    expose(request.member, [present.item.case_id], _SHOWN)  # A form sent from the history page has passed its gate.
    form, note = answer_form(data, present.item, [present.answer]), AmendmentForm(data)
    if form.is_valid() and note.is_valid():
        given = note.cleaned_data
        with shown_on(note):
            amendment.amend(request.member, present.item, given["version"], form.answer, given["reason"])
            messages.success(request, f"Version {given['version'] + 1} is now the reference.")
            return redirect("reads:history", request.study.slug, item_id)
    return _history_page(request, present, form, note)


def _present(request: StudyRequest, item_id: int) -> Reference:
    found = amendment.amendable(request.member).select_related("item__case", "item__task").with_points()
    return get_object_or_404(found, item=item_id)


def _history_page(request: StudyRequest, present: Reference, form: AnswerForm, note: AmendmentForm) -> HttpResponse:
    item = present.item
    references = list(item.references.select_related("author").with_points().order_by("version"))
    changes = [[], *(list(amendment.changes(item, old.answer, new.answer)) for old, new in pairwise(references))]
    versions = [
        _Version(each, each.reason if request.member.is_lead else unsigned(request.study, each.reason), changed)
        for each, changed in zip(references, changes, strict=True)
    ]
    context = {"item": item, "case": item.case, "name": _name(request, item.case), "versions": versions[::-1]}
    return render(request, "reads/history.html", context | {"form": form, "note": note})


def _name(request: StudyRequest, case: Case) -> str:
    """A case's id may give its answer away, so a senior gets a code that says nothing."""
    return case.key if request.member.is_lead else keyed_digest(request.study, f"case {case.pk}")[:6].upper()

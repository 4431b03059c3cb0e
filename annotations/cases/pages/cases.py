"""The list of cases and the page of one. Neither shows an answer."""

from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.cases import curation
from annotations.cases.pages.filters import CaseFilter, IdsField
from annotations.cases.pages.progress import progress_of
from annotations.errors import Refusal
from annotations.reads.shares import give_cases
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role

PER_PAGE = 50


class ActionForm(forms.Form):
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("exclude", "include", "tag", "untag", "task", "reader", "mask")]
    )
    case = IdsField(required=False)
    matching = forms.IntegerField(required=False, help_text="To act on all that match: how many the lead saw.")
    reason = forms.CharField(required=False)
    tag = forms.CharField(required=False)
    task = forms.CharField(required=False)
    reader = forms.IntegerField(required=False)


@member_required(Role.LEAD)
def case_list(request: StudyRequest) -> HttpResponse:
    filters = CaseFilter(request.study, request.GET)
    page = Paginator(filters.case_ids(), PER_PAGE).get_page(request.GET.get("page"))
    rows = progress_of(request.study, list(page))
    readers = request.study.members.able_to(Role.READER).order_by("name")
    return render(request, "cases/list.html", {"filters": filters, "page": page, "rows": rows, "readers": readers})


@member_required(Role.LEAD)
@require_POST
def act(request: StudyRequest) -> HttpResponse:
    """Take a step on the ticked cases, or on all that match the filters in the URL."""
    study, user, form = request.study, request.user, ActionForm(request.POST)
    if not form.is_valid():
        raise Refusal("Choose what to do with the cases.")
    chosen, query = form.cleaned_data, request.GET.urlencode()
    case_ids = chosen["case"]
    if chosen["matching"]:
        case_ids = CaseFilter(study, request.GET).case_ids()
        if len(case_ids) != chosen["matching"]:
            raise Refusal("The cases that match have changed since this page was opened. Check them and try again.")
    if not case_ids:
        raise Refusal("Tick at least one case first.")
    match chosen["action"]:
        case "exclude":
            changed, outcome = curation.exclude(study, case_ids, chosen["reason"], user), "excluded"
        case "include":
            changed, outcome = curation.include(study, case_ids, user), "included again"
        case "tag":
            changed, outcome = curation.set_tag(study, case_ids, chosen["tag"], user), "tagged"
        case "untag":
            changed, outcome = curation.set_tag(study, case_ids, chosen["tag"], user, present=False), "untagged"
        case "task":
            task = get_object_or_404(study.tasks, slug=chosen["task"])
            changed, outcome = curation.add_to_task(task, case_ids, user), f"added to {task.name}"
        case "reader":
            reader = get_object_or_404(study.members.able_to(Role.READER), pk=chosen["reader"])
            changed, outcome = give_cases(reader, case_ids, user), f"given to {reader}, who now reads only their share"
        case _:
            selection = query if chosen["matching"] else urlencode({"case": case_ids}, doseq=True)
            return redirect(f"{reverse('cases:masking', args=[study.slug])}?{selection}")
    unchanged = f" {len(case_ids) - changed:,} needed no change." if changed < len(case_ids) else ""
    messages.success(request, f"{changed:,} case{pluralize(changed)} {outcome}.{unchanged}")
    if "from_case" in request.POST:
        return redirect("cases:case", study.slug, case_ids[0])
    return redirect(f"{reverse('cases:list', args=[study.slug])}?{query}")


@member_required(Role.LEAD)
def case(request: StudyRequest, case_id: int) -> HttpResponse:
    (progress,) = progress_of(request.study, [get_object_or_404(request.study.cases, pk=case_id).pk])
    case, shown = progress.case, request.study.shown_metadata
    context = {
        "case": case,
        "progress": progress,
        "other_facts": case.facts(sorted(set(case.metadata) - {*shown, curation.TAGS})),
        "has_picture": any(not link.attachment.is_signal for link in case.attachment_links.all()),
        "same_patient": request.study.cases.filter(patient=case.patient).count() if case.patient else 1,
    }
    return render(request, "cases/case.html", context)

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize

from annotations.cases.models import Case, CaseAttachment
from annotations.cases.pages.filters import natural
from annotations.errors import Refusal
from annotations.reads.models import Read, Reference
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from ecgreview.erasure import erase_case
from evaluations.grading.models import Grade
from evaluations.runs.models import Response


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
    with transaction.atomic():
        for each in sorted(chosen, key=lambda each: each.pk):
            erase_case(each, request.user)
    messages.success(request, f"{len(chosen):,} case{pluralize(len(chosen))} erased for good.")
    return redirect("cases:list", request.study.slug)


def _losses(case: Case) -> dict[str, int]:
    return {
        "ECGs and pictures": case.attachment_links.count(),
        "Reads, with drafts": Read.objects.filter(item__case=case).count(),
        "Versions of references": Reference.objects.filter(item__case=case).count(),
        "Responses, with their prompts and images": Response.objects.filter(item__case=case).count(),
        "Grades": Grade.objects.filter(response__item__case=case).count(),
    }

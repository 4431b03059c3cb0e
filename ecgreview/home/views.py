from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotations.accounts.access import SignedInRequest
from annotations.reads.settlement import fully_read, settle
from annotations.studies import audit
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.design import may_create_studies
from annotations.studies.forms import SettingsForm
from annotations.studies.membership import without_a_lead
from annotations.studies.models import Role
from ecgreview.home.progress import queues_of, stages_of


def studies(request: SignedInRequest) -> HttpResponse:
    memberships = request.user.memberships.current().select_related("study").order_by("-study__created_at")
    context = {
        "memberships": [(member, queues_of(member)) for member in memberships],
        "may_create": may_create_studies(request.user),
        "leaderless": without_a_lead().order_by("slug") if request.user.is_admin else [],
    }
    return render(request, "home/studies.html", context)


@member_required()
def overview(request: StudyRequest) -> HttpResponse:
    stages = stages_of(request.study) if request.member.is_lead else []
    return render(request, "home/overview.html", {"queues": queues_of(request.member), "stages": stages})


@member_required(Role.LEAD)
def study_settings(request: StudyRequest) -> HttpResponse:
    study = request.study
    keys = {key for metadata in study.cases.values_list("metadata", flat=True) for key in metadata}
    form = SettingsForm(request.POST or None, study, keys)
    if form.is_valid():
        with transaction.atomic():
            form.save()
            audit.record(study, request.user, "study.changed", study, settings=form.changed_data)
        if "reads_per_case" in form.changed_data:
            settle(study, fully_read(study))
        messages.success(request, "The settings are saved.")
        return redirect("home:settings", study.slug)
    return render(request, "home/settings.html", {"form": form, "tasks": study.tasks.prefetch_related("fields")})

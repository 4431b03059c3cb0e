from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.design import definition_of
from annotations.studies.models import Role
from annotations.studies.pages.editor.settings_form import SettingsForm
from annotations.studies.templates import to_yaml
from annotations.studies.templatetags.markup import markdown
from annotations.work.drafts import posted
from ecgreview.design.settings import change_settings


@member_required(Role.LEAD)
def edit(request: StudyRequest) -> HttpResponse:
    study = request.study
    form = SettingsForm(posted(request), study)
    if form.is_valid():
        try:
            change_settings(study, form.settings, request.user, seen=form.cleaned_data["seen"])
        except Refusal as refusal:
            form.add_error(None, str(refusal))  # Shown here, so that what was typed is not lost.
        else:
            messages.success(request, "The settings are saved.")
            return redirect("editor:settings", study.slug)
    return render(
        request, "studies/editor/settings.html", {"form": form, "former": study.former_instructions.defer("text")}
    )


@member_required(Role.LEAD)
@require_POST
def preview_instructions(request: StudyRequest) -> HttpResponse:
    return HttpResponse(markdown(request.POST.get("instructions", "")))


@member_required()
def instructions(request: StudyRequest, version: int) -> HttpResponse:
    study = request.study
    former = (
        None if version == study.instructions_version else get_object_or_404(study.former_instructions, version=version)
    )
    context = {"version": version, "former": former, "text": former.text if former else study.instructions}
    return render(request, "studies/editor/instructions.html", context)


@member_required(Role.LEAD)
def template(request: StudyRequest) -> HttpResponse:
    response = HttpResponse(to_yaml(definition_of(request.study)), "application/yaml; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, f"{request.study.slug}.yaml") or ""
    return response

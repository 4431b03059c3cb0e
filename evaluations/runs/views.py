from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from annotations.accounts.access import SignedInRequest, admin_required
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.runs import lifecycle
from evaluations.runs.catalogue import save_model
from evaluations.runs.forms import LaunchForm, ModelForm
from evaluations.runs.jobs import dispatch
from evaluations.runs.models import Model, Run, RunTask
from evaluations.runs.progress import progress_of


@admin_required
def models(request: SignedInRequest) -> HttpResponse:
    return render(request, "runs/models.html", {"models": Model.objects.filter(kind=Model.Kind.LANGUAGE)})


@admin_required
def edit_model(request: SignedInRequest, model_id: int | None = None) -> HttpResponse:
    model = get_object_or_404(Model, kind=Model.Kind.LANGUAGE, pk=model_id) if model_id else None
    form = ModelForm(request.POST or None, instance=model)
    if form.is_valid():
        saved = save_model(form.instance, form.cleaned_data["key"], request.user)
        messages.success(request, f"Saved {saved}.")
        origin = request.GET.get("next", "")
        local = origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None)
        return redirect(origin if local else "runs:models")
    return render(request, "runs/model.html", {"form": form})


@member_required(Role.LEAD)
def runs(request: StudyRequest) -> HttpResponse:
    form = LaunchForm(request.POST or None, request.study)
    if form.is_valid():
        run = lifecycle.start_run(request.study, actor=request.user, **form.cleaned_data)
        dispatch(run.model)
        return redirect("runs:run", request.study.slug, run.pk)
    listed = list(request.study.runs.select_related("model").order_by("-pk"))
    context = {
        "form": form,
        "runs": progress_of(listed),
        "live": any(run.state == Run.State.RUNNING for run in listed),
        "counting": set(RunTask.objects.counting().filter(run__study=request.study).values_list("run", flat=True)),
    }
    return render(request, "runs/list.html", context)


@member_required(Role.LEAD)
def run(request: StudyRequest, run_id: int) -> HttpResponse:
    shown = get_object_or_404(request.study.runs.select_related("model"), pk=run_id)
    context = {
        "run": shown,
        "progress": progress_of([shown])[0],
        "run_tasks": shown.run_tasks.select_related("task"),
        "superseded": shown.run_tasks.exclude(pk__in=RunTask.objects.counting()).exists(),
    }
    return render(request, "runs/run.html", context)


@member_required(Role.LEAD)
@require_POST
def pause(request: StudyRequest, run_id: int) -> HttpResponse:
    lifecycle.pause_run(get_object_or_404(request.study.runs, pk=run_id), f"{request.member} paused it.", request.user)
    return redirect("runs:run", request.study.slug, run_id)


@member_required(Role.LEAD)
@require_POST
def resume(request: StudyRequest, run_id: int) -> HttpResponse:
    resumed = get_object_or_404(request.study.runs, pk=run_id)
    lifecycle.resume_run(resumed, request.user)
    dispatch(resumed.model)
    return redirect("runs:run", request.study.slug, run_id)


@member_required(Role.LEAD)
@require_POST
def pick(request: StudyRequest, run_id: int) -> HttpResponse:
    lifecycle.pick_run(get_object_or_404(request.study.runs, pk=run_id), request.user)
    return redirect("runs:run", request.study.slug, run_id)

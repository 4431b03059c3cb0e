from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.runs import lifecycle
from evaluations.runs.forms import LaunchForm
from evaluations.runs.jobs import dispatch
from evaluations.runs.models import Run, RunTask
from evaluations.runs.progress import progress_of
from evaluations.runs.starting import start_run


@member_required(Role.LEAD)
def runs(request: StudyRequest) -> HttpResponse:
    form = LaunchForm(request.POST or None, request.study)
    if form.is_valid():
        run = start_run(request.study, actor=request.user, **form.cleaned_data)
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

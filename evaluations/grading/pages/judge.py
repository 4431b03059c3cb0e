"""The lead's pages. Only `call` shows a verdict, and only it and `prompt` show anything of a case."""

from django.contrib import messages
from django.db.models import Count, QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from annotations.cases.models import Case, Exposure
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.grading.judge import starting
from evaluations.grading.judge.briefs import dossiers
from evaluations.grading.judge.findings import findings_of
from evaluations.grading.judge.judges import pick_judge
from evaluations.grading.judge.plans import bias_warning, coverage
from evaluations.grading.judge.prompt import write_prompt
from evaluations.grading.models.judging import Hearing, Judge, Rejection
from evaluations.grading.pages.judge_form import CapForm, JudgeForm
from evaluations.grading.pages.revealing import reveal
from evaluations.runs import jobs, lifecycle
from evaluations.runs.allowances import is_allowed
from evaluations.runs.models import Call, Run
from evaluations.runs.progress import progress_of

_CALLS_LISTED = 20


@member_required(Role.LEAD)
def page(request: StudyRequest) -> HttpResponse:
    return _page(request, JudgeForm(None, request.study))


@member_required(Role.LEAD)
def plan(request: StudyRequest) -> HttpResponse:
    """The choice is in the address, so that the pages that ask for a confirmation can come back to it."""
    study, data = request.study, request.GET.copy()
    data["spending_cap"] = request.POST.get("spending_cap", "")
    form = JudgeForm(data, study)
    if not form.is_valid():
        return _page(request, form)
    model, judge = form.plan.model, form.plan.judge
    allowing = f"{reverse('runs:allow', args=[study.slug, model.pk])}?{urlencode({'next': request.get_full_path()})}"
    if request.method != "POST":
        context = {
            "form": form,
            "plan": form.plan,
            "allowing": "" if is_allowed(study, model) else allowing,
            "bias": bias_warning(study, model),
            "unended": judge and judge.runs.filter(state__in=[Run.State.RUNNING, Run.State.PAUSED]).first(),
        }
        return render(request, "grading/judge/plan.html", context)
    if not is_allowed(study, model):
        return redirect(allowing)
    if "try" in request.POST:
        trial = starting.start_trial(form.plan, request.user)
        jobs.make_trial(trial)
        address = reverse("judge:call", args=[study.slug, trial.calls.get().pk])
        return redirect(f"{address}?{request.GET.urlencode()}")
    if started := starting.start_judging(form.plan, request.user):
        jobs.dispatch(model)
        return redirect("judge:run", study.slug, started.pk)
    messages.success(request, f"{model} is the judge that counts. No call was needed.")
    return redirect("judge:page", study.slug)


@member_required(Role.LEAD)
def prompt(request: StudyRequest) -> HttpResponse:
    form = JudgeForm(request.GET, request.study)
    if not form.is_valid():
        return _page(request, form)
    found = dossiers(request.study, form.plan.judge, [each.text for each in form.plan.sent[:1]])
    if (dossier := next(iter(found.values()), None)) is None:
        raise Refusal(f"{form.plan.model} has nothing left to judge.")
    if warning := reveal(request, Case.objects.filter(pk=dossier.response.item.case_id), [Exposure.Kind.ANSWERS]):
        return warning
    return render(
        request, "grading/judge/prompt.html", {"model": form.plan.model, "prompt": write_prompt(dossier.brief)}
    )


@member_required(Role.LEAD)
@require_POST
def pick(request: StudyRequest, judge_id: int) -> HttpResponse:
    pick_judge(get_object_or_404(request.study.judges, pk=judge_id), request.user)
    return redirect("judge:page", request.study.slug)


@member_required(Role.LEAD)
def run(request: StudyRequest, run_id: int) -> HttpResponse:
    shown = get_object_or_404(_judgings(request), pk=run_id)
    calls = shown.calls.only("run", "state", "error", "attempts", "finished_at")
    context = {
        "run": shown,
        "judge": shown.judges.get(),
        "counting": Judge.objects.in_order(request.study).first(),
        "progress": progress_of([shown])[0],
        "overtaken": starting.is_overtaken(shown),
        "cap": CapForm(initial={"spending_cap": shown.spending_cap}),
        "rejections": Rejection.objects.filter(hearing__call__run=shown).aggregate(n=Count("pk"), cost=Sum("cost")),
        "given_up": calls.filter(state=Call.State.FAILED).order_by("pk")[:_CALLS_LISTED],
        "answered": calls.filter(state=Call.State.DONE).order_by("pk")[:_CALLS_LISTED],
    }
    return render(request, "grading/judge/run.html", context)


@member_required(Role.LEAD)
@require_POST
def pause(request: StudyRequest, run_id: int) -> HttpResponse:
    lifecycle.pause_run(get_object_or_404(_judgings(request), pk=run_id), f"{request.member} paused it.", request.user)
    return redirect("judge:run", request.study.slug, run_id)


@member_required(Role.LEAD)
@require_POST
def resume(request: StudyRequest, run_id: int) -> HttpResponse:
    resumed, form = get_object_or_404(_judgings(request), pk=run_id), CapForm(request.POST)
    if not form.is_valid():
        raise Refusal("A spending cap must be a number above 0.")
    cap = form.cleaned_data["spending_cap"] if "spending_cap" in request.POST else resumed.spending_cap
    starting.resume_judging(resumed, request.user, cap)
    jobs.dispatch(resumed.model)
    return redirect("judge:run", request.study.slug, run_id)


@member_required(Role.LEAD)
@require_POST
def cancel(request: StudyRequest, run_id: int) -> HttpResponse:
    starting.cancel_judging(get_object_or_404(_judgings(request), pk=run_id), request.user)
    return redirect("judge:run", request.study.slug, run_id)


@member_required(Role.LEAD)
def call(request: StudyRequest, call_id: int) -> HttpResponse:
    hearings = Hearing.objects.select_related("call__run__model", "response__item__task", "response__run__model")
    hearing = get_object_or_404(hearings, call=call_id, call__run__study=request.study)
    if warning := reveal(request, Case.objects.filter(pk=hearing.response.item.case_id), list(Exposure.Kind)):
        return warning
    context = {
        "hearing": hearing,
        "call": hearing.call,
        "run": hearing.call.run,
        "reply": hearing.response.values.get(hearing.field.slug, ""),
        "findings": findings_of(hearing),
    }
    return render(request, "grading/judge/call.html", context)


def _judgings(request: StudyRequest) -> QuerySet[Run]:
    return request.study.runs.filter(purpose=Run.Purpose.JUDGING, trial=False).select_related("model")


def _page(request: StudyRequest, form: JudgeForm) -> HttpResponse:
    judges = list(Judge.objects.in_order(request.study).select_related("model"))
    total, graded = coverage(request.study, judges)
    runs = list(_judgings(request).order_by("-pk"))
    context = {
        "form": form,
        "total": total,
        "judges": [(judge, graded[judge], total - graded[judge]) for judge in judges],
        "bias": bias_warning(request.study, judges[0].model) if judges and judges[0].model else "",
        "runs": progress_of(runs),
        "live": any(each.state == Run.State.RUNNING for each in runs),
    }
    return render(request, "grading/judge/page.html", context)

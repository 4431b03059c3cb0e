"""The lead's pages. Only `call` shows a verdict, and only it and `prompt` show anything of a case."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.db.models import Count, QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from annotations.accounts.pages.forms import shown_on
from annotations.cases.models import Case, Exposure
from annotations.errors import Refusal
from annotations.reads.models import KeyPoint
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.definitions import Criterion, Kind
from annotations.studies.models import Role, Study, Task
from evaluations.grading.grades import Assessment, assessment_of
from evaluations.grading.judge import starting
from evaluations.grading.judge.briefs import judge_inputs
from evaluations.grading.judge.judges import pick_judge
from evaluations.grading.judge.models import Hearing, Judge, Rejection
from evaluations.grading.judge.plans import JudgePlan, bias_warning, coverage
from evaluations.grading.judge.prompt import write_prompt
from evaluations.grading.models import Grade, Verdict
from evaluations.grading.pages.revealing import reveal
from evaluations.runs import jobs, lifecycle
from evaluations.runs.allowances import is_allowed
from evaluations.runs.models import Call, Run
from evaluations.runs.pages.launching import LanguageModelChoice, cap_field
from evaluations.runs.progress import progress_of

_CALLS_LISTED = 20


class JudgeCapForm(forms.Form):
    spending_cap = cap_field(
        "Spending cap in dollars", "The judge pauses before it would spend more. Blank for no cap."
    )


class JudgeForm(JudgeCapForm):
    model = LanguageModelChoice()
    tasks = forms.ModelMultipleChoiceField(Task.objects.none(), widget=forms.CheckboxSelectMultiple)
    development = forms.BooleanField(
        required=False,
        label="Judge the development cases",
        help_text="For trying and checking a judge. The test results and their judge stay as they are.",
    )

    constrained = forms.BooleanField(
        required=False,
        label="Hold its answers to the required form",
        help_text="For a small model, which often breaks the format. Its server must support structured output.",
    )

    def __init__(self, data: Any, study: Study, development: bool = False) -> None:
        tasks = study.tasks.filter(fields__kind=Kind.TEXT).distinct()
        super().__init__(data, initial={"tasks": tasks, "development": development})
        self.study = study
        self.fields["tasks"].queryset = tasks  # type: ignore[attr-defined]

    def clean(self) -> None:
        if not self.errors:
            given = self.cleaned_data
            tasks = list(given["tasks"])
            self.plan = JudgePlan(
                self.study, given["model"], tasks, given["spending_cap"], given["development"], given["constrained"]
            )
            with shown_on(self):
                self.plan.check()


class VerdictRow(NamedTuple):
    point: KeyPoint
    verdict: str
    good: bool
    quote: str


@dataclass(frozen=True)
class CallResult:
    assessment: Assessment
    lines: list[VerdictRow]
    marks: list[tuple[Criterion, float | None]]


@member_required(Role.LEAD)
def page(request: StudyRequest) -> HttpResponse:
    return _page(request, JudgeForm(None, request.study, "development" in request.GET))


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
    allowing += "&as=judge"
    if request.method != "POST":
        context = {
            "form": form,
            "plan": form.plan,
            "what_is_sent": allowing,
            "allowing": "" if is_allowed(study, model) else allowing,
            "bias": bias_warning(study, model, form.plan.development),
            "unended": judge and judge.runs.unfinished().filter(development=form.plan.development).first(),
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
    where = " on development cases" * form.plan.development
    messages.success(request, f"{model} is the judge that counts{where}. No call was needed.")
    return redirect("judge:page", study.slug)


@member_required(Role.LEAD)
def prompt(request: StudyRequest) -> HttpResponse:
    form = JudgeForm(request.GET, request.study)
    if not form.is_valid():
        return _page(request, form)
    found = judge_inputs(request.study, form.plan.judge, [each.text for each in form.plan.sent[:1]])
    if (given := next(iter(found.values()), None)) is None:
        raise Refusal(f"{form.plan.model} has nothing left to judge.")
    if warning := reveal(request, Case.objects.filter(pk=given.response.item.case_id), [Exposure.Kind.ANSWERS]):
        return warning
    text = write_prompt(given.brief, constrained=form.plan.constrained)
    return render(request, "grading/judge/prompt.html", {"model": form.plan.model, "prompt": text})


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
        "tasks": request.study.tasks.filter(slug__in=shown.settings["tasks"]),
        "judge": shown.judges.get(),
        "counting": Judge.objects.in_order(request.study, shown.development).first(),
        "progress": progress_of([shown])[0],
        "overtaken": starting.is_overtaken(shown),
        "cap": JudgeCapForm(initial={"spending_cap": shown.spending_cap}),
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
    resumed, form = get_object_or_404(_judgings(request), pk=run_id), JudgeCapForm(request.POST)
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
        "findings": _result_of(hearing),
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
        "to_develop": coverage(request.study, [], development=True)[0],
        "judges": [(judge, graded[judge], total - graded[judge]) for judge in judges],
        "bias": bias_warning(request.study, judges[0].model) if judges and judges[0].model else "",
        "runs": progress_of(runs),
        "live": any(each.state == Run.State.RUNNING for each in runs),
    }
    return render(request, "grading/judge/page.html", context)


def _result_of(hearing: Hearing) -> CallResult | None:
    grades = Grade.objects.filter(judge_run=hearing.call.run_id, response=hearing.response_id, field=hearing.field_id)
    if hearing.findings:
        # JSON has made text of the key points' ids.
        by_point = {
            name: {int(point): said for point, said in hearing.findings[name].items()}
            for name in ("verdicts", "quotes")
        }
        found = Assessment(**hearing.findings | by_point)
    elif grade := grades.order_by("pk").first():
        found = assessment_of(grade)
    else:
        return None
    lines = []
    for point in KeyPoint.objects.filter(pk__in=found.verdicts).order_by("pk"):
        verdict = Verdict.Value(found.verdicts[point.pk])
        covered = verdict == Verdict.Value.COVERED
        word = ("Claimed" if covered else "Not claimed") if point.negative else verdict.label
        lines.append(VerdictRow(point, word, covered != point.negative, found.quotes.get(point.pk, "")))
    criteria = hearing.response.item.task.rubric.criteria
    return CallResult(found, lines, [(criterion, found.marks.get(criterion.slug)) for criterion in criteria])

"""The review of a launch: what each run would ask and cost, and a trial of one case."""

from collections import Counter
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.runs.allowances import is_allowed
from evaluations.runs.estimates import Estimate, estimate
from evaluations.runs.jobs import dispatch, make_trial
from evaluations.runs.models import RunTask
from evaluations.runs.pages.launch_form import LaunchForm
from evaluations.runs.plans import Plan
from evaluations.runs.prompts import first_question, images_of
from evaluations.runs.starting import launch, start_trial


@dataclass(frozen=True)
class Row:
    plan: Plan
    allowed: bool
    objection: str
    estimate: Estimate | None
    replaces: list[int]

    @property
    def withheld(self) -> list[tuple[str, int]]:
        return list(Counter(self.plan.withheld.values()).items())


@member_required(Role.LEAD)
def review(request: StudyRequest) -> HttpResponse:
    form = LaunchForm(request.GET, request.study)
    if not form.is_valid():
        return redirect(f"{reverse('runs:list', args=[request.study.slug])}?{request.GET.urlencode()}")
    plans = form.plans()
    if request.method == "POST":
        return _start(request, plans)
    rows = [_row(plan) for plan in plans]
    shown = rows[_position(request, "shown", len(rows))]
    costs = [row.estimate.cost for row in rows if row.estimate]
    context = {
        "rows": rows,
        "shown": shown,
        "scope": plans[0].scope,
        "calls": sum(row.plan.calls for row in rows if not row.objection),
        "cost": sum(costs) if costs else None,
        "unpriced": any(row.plan.model.kind == "language" and not row.estimate for row in rows),
        "rough": any(row.estimate and not row.estimate.measured for row in rows),
        "to_allow": list(dict.fromkeys(row.plan.model for row in rows if not row.allowed)),
        "objections": list(dict.fromkeys(row.objection for row in rows if row.objection)),
    }
    return render(request, "runs/launch.html", context | ({} if shown.objection else _example(request, shown.plan)))


@member_required(Role.LEAD)
@require_POST
def trial(request: StudyRequest) -> HttpResponse:
    form, item = LaunchForm(request.GET, request.study), request.POST.get("item", "")
    if not form.is_valid() or not item.isdecimal():
        return redirect("runs:list", request.study.slug)
    plans = form.plans()
    run = start_trial(plans[_position(request, "shown", len(plans))], int(item), request.user)
    make_trial(run)
    back = urlencode({"next": f"{reverse('runs:launch', args=[request.study.slug])}?{request.GET.urlencode()}"})
    return redirect(f"{reverse('runs:response', args=[request.study.slug, run.responses.get().pk])}?{back}")


def _start(request: StudyRequest, plans: list[Plan]) -> HttpResponse:
    runs = launch(plans, request.user)
    for model in {run.model for run in runs}:
        dispatch(model)
    if len(runs) == 1:
        return redirect("runs:run", request.study.slug, runs[0].pk)
    messages.success(request, f"{len(runs)} runs have started.")
    return redirect("runs:list", request.study.slug)


def _row(plan: Plan) -> Row:
    study, objection = plan.scope.study, ""
    try:
        plan.check()
    except Refusal as refusal:
        objection = str(refusal)
    counting = RunTask.objects.counting().filter(
        task__in=plan.scope.tasks, run__model=plan.model, run__condition=plan.condition
    )
    replaces = sorted(set(counting.values_list("run", flat=True)))
    return Row(plan, is_allowed(study, plan.model), objection, None if objection else estimate(plan), replaces)


def _example(request: StudyRequest, plan: Plan) -> dict[str, object]:
    """One of the items, as the model would get it. Successive ones go through a case's tasks, then to the next."""
    position = _position(request, "example", len(plan.sent))
    item = Item.objects.select_related("case", "task").get(pk=plan.sent[position].item)
    context: dict[str, object] = {"item": item, "position": position, "items": len(plan.sent)}
    try:
        context["prompt"] = first_question(item, item.task.prompt, plan.setup)
        context["images"] = images_of(item, plan.setup) if plan.model.is_outside else []
    except Refusal as refusal:
        context["fault"] = refusal
    return context


def _position(request: StudyRequest, name: str, length: int) -> int:
    try:
        return int(request.GET.get(name, 0)) % length
    except ValueError:
        return 0

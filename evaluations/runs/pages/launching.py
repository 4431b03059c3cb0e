"""Launching runs: the form, the review of what each run would ask and cost, and a trial of one case."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.boundfield import BoundWidget
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from annotations.cases.models import Case, Item
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role, Study, Task
from evaluations.drafting.origins import drafters, is_same
from evaluations.runs.allowances import is_allowed
from evaluations.runs.catalogue import runnable_models
from evaluations.runs.conditions.catalogue import GROUPS, conditions_of
from evaluations.runs.jobs import dispatch, make_trial
from evaluations.runs.models import CLEAN, Model
from evaluations.runs.plans import MAX_REPEATS, MAX_TEMPERATURE, CostEstimate, ItemsToAsk, Plan, Selection, estimate
from evaluations.runs.prompts import first_question, images_of
from evaluations.runs.sent import Forecast, forecast
from evaluations.runs.starting import launch, start_trial


def cap_field(label: str, help_text: str) -> forms.FloatField:
    return forms.FloatField(min_value=0.01, max_value=10**7, required=False, label=label, help_text=help_text)


class LanguageModelChoice(forms.ModelChoiceField[Model]):
    def __init__(self) -> None:
        super().__init__(Model.objects.filter(kind=Model.Kind.LANGUAGE), widget=forms.RadioSelect)

    def label_from_instance(self, model: Model) -> str:
        return f"{model.name} ({model.destination})"


class _Models(forms.ModelMultipleChoiceField[Model]):
    def label_from_instance(self, model: Model) -> str:
        return f"{model.name} ({model.destination or 'built in, not a language model'})"


class LaunchForm(forms.Form):
    """It travels in the address, so that the lead can leave the review of a launch and come back to it."""

    models = _Models(
        Model.objects.none(), widget=forms.CheckboxSelectMultiple, error_messages={"required": "Choose a model."}
    )
    tasks = forms.ModelMultipleChoiceField(
        Task.objects.none(), widget=forms.CheckboxSelectMultiple, error_messages={"required": "Choose a task."}
    )
    repeats = forms.IntegerField(min_value=1, max_value=MAX_REPEATS, initial=1)
    conditions = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose a condition."},
    )
    development = forms.BooleanField(
        required=False,
        label="Ask the development cases",
        help_text="For tuning a prompt. The run is scored apart, and replaces no test run.",
    )
    tag = forms.CharField(required=False, label="With the tag")
    name = forms.CharField(required=False, label="With the metadata", widget=forms.TextInput({"placeholder": "split"}))
    value = forms.CharField(required=False, label="Equal to", widget=forms.TextInput({"placeholder": "test"}))
    sample = forms.IntegerField(min_value=1, max_value=10**7, required=False, label="Random sample of")
    seed = forms.IntegerField(min_value=0, max_value=10**9, required=False, initial=1)
    temperature = forms.FloatField(
        min_value=0, max_value=MAX_TEMPERATURE, required=False, help_text="Blank: the provider’s default."
    )
    spending_cap = cap_field("Spending cap", "In US dollars, for each run. The run pauses there.")

    def __init__(self, query: QueryDict, study: Study) -> None:
        tasks = study.tasks.filter(pk__in=Task.objects.filter(study=study, items__accepted=True).values("pk"))
        initial: dict[str, object] = {
            "tasks": tasks,
            "temperature": study.temperature,
            "conditions": query.getlist("condition", [CLEAN]),
        }
        initial["development"] = "development" in query
        models = runnable_models().order_by("-kind", "name")
        is_first = not study.runs.answering().filter(trial=False).exists()
        if is_first and len(outside := models.filter(kind__in=Model.OUTSIDE)) == 1:
            initial["models"] = outside
        super().__init__(query if "repeats" in query else None, initial=initial)
        self.study = study
        self.is_split = study.cases.filter(split__in=Case.FOR_FITTING).exists()
        self.fields["models"].queryset = models  # type: ignore[attr-defined]
        self.fields["tasks"].queryset = tasks  # type: ignore[attr-defined]
        self.fields["conditions"].choices = [(name, name) for name in conditions_of(study)]  # type: ignore[attr-defined]

    def clean(self) -> None:
        if self.cleaned_data.get("value") and not self.cleaned_data.get("name"):
            self.add_error("name", "Name the metadata that should have this value.")

    @property
    def opened(self) -> dict[str, bool]:
        """Which folds hold something that the lead has changed, or has to mend."""
        touched = {*self.changed_data, *self.errors} if self.is_bound else set()
        return {
            "conditions": "conditions" in touched or self["conditions"].value() != [CLEAN],
            "cases": bool(touched & Selection.model_fields.keys()),
            "settings": bool(touched & {"temperature", "spending_cap"}),
        }

    def condition_groups(self) -> list[tuple[str, list[BoundWidget]]]:
        boxes = {box.choice_label: box for box in self["conditions"]}
        groups = [(title, [boxes.pop(condition.name) for condition in group]) for title, group in GROUPS.items()]
        return [*groups, ("This study’s own", list(boxes.values()))] if boxes else groups

    def plans(self) -> list[Plan]:
        """A baseline looks at no image or prompt, so it gets one run, under the clean condition."""
        chosen: dict[str, Any] = self.cleaned_data
        selection = Selection(**{name: chosen[name] for name in Selection.model_fields if chosen[name] is not None})
        scope = ItemsToAsk(self.study, list(chosen["tasks"]), selection, chosen["development"])
        return [
            Plan(scope, model, chosen["temperature"], condition, chosen["repeats"], chosen["spending_cap"])
            for model in chosen["models"]
            for condition in ([CLEAN] if model.kind == Model.Kind.BASELINE else dict.fromkeys(chosen["conditions"]))
        ]


@dataclass(frozen=True)
class PlannedRun:
    plan: Plan
    allowed: bool
    objection: str
    estimate: CostEstimate | None

    @cached_property
    def forecast(self) -> Forecast:
        return forecast(self.plan.model, self.plan.temperature)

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
        "also_drafts": [m for m in drafters(request.study) if any(is_same(m, row.plan.model) for row in rows)],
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


def _row(plan: Plan) -> PlannedRun:
    study, objection = plan.scope.study, ""
    try:
        plan.check()
    except Refusal as refusal:
        objection = str(refusal)
    return PlannedRun(plan, is_allowed(study, plan.model), objection, None if objection else estimate(plan))


def _example(request: StudyRequest, plan: Plan) -> dict[str, object]:
    """One of the items, as the model would get it. Successive ones go through a case's tasks, then to the next."""
    position = _position(request, "example", len(plan.sent))
    item = Item.objects.select_related("case", "task").get(pk=plan.sent[position].item)
    context: dict[str, object] = {"item": item, "position": position, "items": len(plan.sent)}
    try:
        context["prompt"] = first_question(item, item.task.prompt, plan.setup)
        context["images"] = images_of(item, plan.setup) if plan.model.is_outside else []
        context["examples"] = plan.examples_before(item)
    except Refusal as refusal:
        context["fault"] = refusal
    return context


def _position(request: StudyRequest, name: str, length: int) -> int:
    try:
        return int(request.GET.get(name, 0)) % length
    except ValueError:
        return 0

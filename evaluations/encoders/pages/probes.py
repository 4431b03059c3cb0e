"""The Encoders page: splitting the cases, starting probes and zero-shot tests, and comparing their results."""

import re
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.accounts.pages.forms import shown_on
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.design import find_tasks
from annotations.studies.models import Role, Study
from evaluations.encoders.inputs import label_fields
from evaluations.encoders.jobs import cancel_probe
from evaluations.encoders.models import RANDOM, Probe, Splitting
from evaluations.encoders.splits import Rule, rule_of, sizes_of, split_cases, undo_split
from evaluations.encoders.starting import MOST_DRAWS, Schedule, find_encoder, start_probe, start_zero_shot
from evaluations.results.derived import results_of
from evaluations.results.encoder_board import EncoderBoard, entries_by_field
from evaluations.results.glossary import term
from evaluations.results.pages.frame import Frame, ResultsRequest, reveal_small
from evaluations.results.scoring.revisions import one_moment
from evaluations.runs.models import CLEAN, RunTask


def _listed(text: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in re.split("[,;]", text) if part.strip())


class SplitForm(forms.Form):
    column = forms.CharField(
        label="Metadata that gives the split",
        required=False,
        max_length=100,
        help_text="PTB-XL’s folds are imported as “split”. Leave it blank to draw every patient at random.",
    )
    validation_values = forms.CharField(
        label="Values that mean validation",
        required=False,
        max_length=200,
        help_text="Only if they are not train, validation and test: for example 9, with “fold” above.",
    )
    test_values = forms.CharField(
        label="Values that mean test",
        required=False,
        max_length=200,
        help_text="Separated by commas. Every other value then means training.",
    )
    validation_percent = forms.IntegerField(label="Validation, % of patients", min_value=0, max_value=100)
    test_percent = forms.IntegerField(label="Test, % of patients", min_value=0, max_value=100)
    seed = forms.IntegerField(min_value=0)

    def __init__(self, data: QueryDict | None, rule: Rule) -> None:
        initial = {
            name: ", ".join(value) if isinstance(value, tuple) else value for name, value in asdict(rule).items()
        }
        super().__init__(data, initial=initial)

    def clean_validation_values(self) -> tuple[str, ...]:
        return _listed(self.cleaned_data["validation_values"])

    def clean_test_values(self) -> tuple[str, ...]:
        return _listed(self.cleaned_data["test_values"])


class StartForm(forms.Form):
    """Zero-shot has no fractions, draws or seed."""

    encoder = forms.ChoiceField(widget=forms.RadioSelect)
    tasks = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple, required=False, help_text="With none ticked, every task that it can do."
    )
    percents = forms.CharField(
        label="Training fractions, %",
        max_length=100,
        initial=", ".join(f"{percent:g}" for percent in Schedule.percents),
        help_text="Separated by commas.",
    )
    draws = forms.IntegerField(
        min_value=1, max_value=MOST_DRAWS, initial=Schedule.draws, help_text="Of each fraction below 100%."
    )
    seed = forms.IntegerField(min_value=0, initial=Schedule.seed)

    def __init__(self, data: QueryDict | None, study: Study, method: str) -> None:
        sets = sorted(study.embedding_sets.all(), key=lambda each: each.is_random)
        encoders = {f"{each.name}|{each.condition}": str(each) for each in sets}
        encoders.setdefault(f"{RANDOM}|{CLEAN}", RANDOM)
        super().__init__(data, initial={"encoder": next(iter(encoders))})
        fields: dict[str, Any] = self.fields
        fields["encoder"].choices = encoders
        tasks = study.tasks.prefetch_related("fields")
        fields["tasks"].choices = {task.slug: task.name for task in tasks if label_fields(task)}
        if method == Probe.Method.ZERO_SHOT:
            del fields["percents"], fields["draws"], fields["seed"]

    def clean_encoder(self) -> tuple[str, str]:
        """Its name and condition."""
        name, _, condition = self.cleaned_data["encoder"].partition("|")
        return name, condition

    def clean_percents(self) -> list[float]:
        try:
            return [float(part.removesuffix("%")) for part in _listed(self.cleaned_data["percents"])]
        except ValueError:
            raise forms.ValidationError("Write numbers, such as 1, 10, 100.") from None

    @property
    def schedule(self) -> Schedule:
        return Schedule(*(self.cleaned_data[name] for name in ("percents", "draws", "seed")))


@member_required(Role.LEAD)
@one_moment()
def page(request: ResultsRequest) -> HttpResponse:
    """It shows only aggregates, so it ends nobody's blindness to a case."""
    study = request.study
    request.frame = frame = Frame(request)
    if "subgroup" in request.GET:
        return redirect(frame.here())
    if warning := reveal_small(request, frame.scope):
        return warning
    probes = _unfinished(study)
    context: dict[str, object] = {"probes": probes, "live": any(probe.is_active for probe in probes)}
    if "HX-Request" in request.headers and "progress" in request.GET:
        return render(request, "encoders/probes.html", context) if context["live"] else HttpResponseClientRefresh()
    entries, sizes = entries_by_field(study), sizes_of(study)
    context |= {"fields": list(entries), "sizes": sizes, "unsplit": sizes.get(""), "rule": rule_of(study)}
    if entries:
        field = next((each for each in entries if str(each.pk) == request.GET.get("field")), next(iter(entries)))
        latest = results_of(study, frame.scope)
        frame.results = latest.value
        if "HX-Request" in request.headers:
            return HttpResponseClientRefresh() if latest.fresh else HttpResponse(status=204)
        context |= {"field": field, "computing": not latest.fresh}
        if latest.value:
            board = EncoderBoard(field, entries[field], latest.value)
            asked = request.GET.get("training")
            condition = asked if asked in board.conditions else board.conditions[0]
            compared = [entry for entry in board.entries if entry.entrant.condition == condition]
            context |= {
                "board": board,
                "outdated": [each for each in latest.value.outdated if each.task == field.task.slug],
                "condition": condition,
                "compared": compared,
                "labels": list(board.labels(compared)),
                "primary": term(field.task.primary_metric, field.task),
            }
    return render(request, "encoders/page.html", context)


@member_required(Role.LEAD)
def split(request: StudyRequest) -> HttpResponse:
    study, rule = request.study, rule_of(request.study)
    form = SplitForm(request.POST if request.method == "POST" else None, rule or Rule())
    if form.is_valid():
        with shown_on(form):
            split_cases(study, Rule(**form.cleaned_data), request.user)
            messages.success(
                request, "The cases are split. Only the test cases are now read, asked and scored, for every model."
            )
            return redirect("encoders:page", study.slug)
    splitting = Splitting.objects.filter(study=study).first()
    answered = RunTask.objects.counting().filter(run__study=study, run__fits=None)
    models = sorted(set(answered.values_list("run__model__name", flat=True)))
    context = {"form": form, "splitting": splitting, "sizes": sizes_of(study), "models": models}
    return render(request, "encoders/split.html", context)


@member_required(Role.LEAD)
@require_POST
def unsplit(request: StudyRequest) -> HttpResponse:
    undo_split(request.study, request.user)
    messages.success(request, "The cases are no longer split. All of them are read, asked and scored.")
    return redirect("encoders:page", request.study.slug)


@member_required(Role.LEAD)
def start(request: StudyRequest, method: str) -> HttpResponse:
    study = request.study
    form = StartForm(request.POST if request.method == "POST" else None, study, method)
    if form.is_valid():
        (name, condition), slugs = form.cleaned_data["encoder"], form.cleaned_data["tasks"]
        with shown_on(form):
            with transaction.atomic():
                embeddings = find_encoder(study, name, condition, request.user)
                tasks = find_tasks(study, slugs) if slugs else []
                if method == Probe.Method.LINEAR:
                    start_probe(embeddings, tasks, form.schedule, request.user)
                else:
                    start_zero_shot(embeddings, tasks, request.user)
            return redirect("encoders:page", study.slug)
    context = {"form": form, "linear": method == Probe.Method.LINEAR, "rule": rule_of(study)}
    return render(request, "encoders/start.html", context)


@member_required(Role.LEAD)
@require_POST
def cancel(request: StudyRequest, probe_id: int) -> HttpResponse:
    cancel_probe(get_object_or_404(Probe, embeddings__study=request.study, pk=probe_id), request.user)
    return redirect("encoders:page", request.study.slug)


def _unfinished(study: Study) -> list[Probe]:
    """Those under way, and those that failed and have not been tried again."""
    probes = list(Probe.objects.filter(embeddings__study=study).select_related("embeddings").order_by("pk"))
    latest = {(probe.embeddings_id, probe.method): probe for probe in probes}.values()
    return [probe for probe in probes if probe.is_active or (probe.error and probe in latest)]

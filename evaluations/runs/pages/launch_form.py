from typing import Any

from django import forms
from django.forms.boundfield import BoundWidget
from django.http import QueryDict

from annotations.studies.models import Study, Task
from evaluations.runs.catalogue import runnable_models
from evaluations.runs.conditions.built_in import GROUPS
from evaluations.runs.conditions.catalogue import conditions_of
from evaluations.runs.models import CLEAN, Model
from evaluations.runs.plans import MAX_REPEATS, MAX_TEMPERATURE, Plan, Scope
from evaluations.runs.selection import Selection


def cap_field(label: str, help_text: str) -> forms.FloatField:
    return forms.FloatField(min_value=0.01, max_value=10**7, required=False, label=label, help_text=help_text)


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
        models = runnable_models().order_by("-kind", "name")
        is_first = not study.runs.filter(trial=False).exists()
        if is_first and len(outside := models.filter(kind__in=Model.OUTSIDE)) == 1:
            initial["models"] = outside
        super().__init__(query if "repeats" in query else None, initial=initial)
        self.study = study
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
        scope = Scope(self.study, list(chosen["tasks"]), selection)
        return [
            Plan(scope, model, chosen["temperature"], condition, chosen["repeats"], chosen["spending_cap"])
            for model in chosen["models"]
            for condition in ([CLEAN] if model.kind == Model.Kind.BASELINE else dict.fromkeys(chosen["conditions"]))
        ]

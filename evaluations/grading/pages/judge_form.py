from typing import Any

from django import forms

from annotations.errors import Refusal
from annotations.studies.definitions import Kind
from annotations.studies.models import Study, Task
from evaluations.grading.judge.plans import JudgePlan
from evaluations.runs.models import Model


class _ModelChoice(forms.ModelChoiceField[Model]):
    def label_from_instance(self, model: Model) -> str:
        return f"{model.name} ({model.destination})"


class CapForm(forms.Form):
    spending_cap = forms.FloatField(
        required=False,
        min_value=0.01,
        label="Spending cap in dollars",
        help_text="The judge pauses before it would spend more. Blank for no cap.",
    )


class JudgeForm(CapForm):
    model = _ModelChoice(Model.objects.filter(kind=Model.Kind.LANGUAGE), widget=forms.RadioSelect)
    tasks = forms.ModelMultipleChoiceField(Task.objects.none(), widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, study: Study) -> None:
        tasks = study.tasks.filter(fields__kind=Kind.TEXT).distinct()
        super().__init__(data, initial={"tasks": tasks})
        self.study = study
        self.fields["tasks"].queryset = tasks  # type: ignore[attr-defined]

    def clean(self) -> None:
        if not self.errors:
            given = self.cleaned_data
            self.plan = JudgePlan(self.study, given["model"], list(given["tasks"]), given["spending_cap"])
            try:
                self.plan.check()
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal)) from None

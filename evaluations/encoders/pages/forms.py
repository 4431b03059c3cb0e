import re
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from annotations.studies.models import Study
from evaluations.encoders.examples import label_fields
from evaluations.encoders.models import RANDOM, Probe
from evaluations.encoders.splits import Rule
from evaluations.encoders.starting import MOST_DRAWS, Schedule
from evaluations.runs.models import CLEAN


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

from collections.abc import Mapping
from typing import Any

from django import forms

from annotations.ecg.artefacts import Artefact, Strength
from annotations.ecg.layouts import LAYOUTS
from annotations.ecg.render import USUAL_DPI
from annotations.errors import Refusal
from annotations.studies.models import Study
from evaluations.runs.conditions import definition
from evaluations.runs.conditions.definition import Condition, Header, parse_condition
from evaluations.runs.conditions.drawing import USUAL_LAYOUT


def _text(label: str, hint: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 2, "placeholder": hint})
    return forms.CharField(label=label, required=False, max_length=definition.MAX_TEXT, widget=widget)


class ConditionForm(forms.Form):
    name = forms.RegexField(
        definition.NAME_PATTERN,
        max_length=60,
        help_text="As it will stand in results, such as ward-photo.",
        error_messages={"invalid": f"{definition.NAME_RULE.capitalize()}."},
    )
    image = forms.BooleanField(label="Send the image", required=False)
    context = forms.BooleanField(label="Send the clinical context", required=False)
    layout = forms.ChoiceField(
        required=False,
        choices=[("" if name == USUAL_LAYOUT else name, layout.title) for name, layout in LAYOUTS.items()],
    )
    dpi = forms.IntegerField(
        label="Dots per inch",
        required=False,
        min_value=definition.MIN_DPI,
        max_value=definition.MAX_DPI,
        widget=forms.NumberInput({"placeholder": USUAL_DPI}),
    )
    header = forms.ChoiceField(
        label="Printed header",
        required=False,
        choices=[("", "None"), (Header.TRUE_RATE, "The true rate"), (Header.WRONG_RATE, "A wrong rate")],
    )
    grid = forms.BooleanField(label="Draw the grid", required=False)
    width = forms.IntegerField(
        label="Shrink to width",
        required=False,
        min_value=definition.MIN_WIDTH,
        max_value=definition.MAX_WIDTH,
        help_text="In pixels.",
    )
    seed = forms.IntegerField(
        required=False, min_value=0, max_value=definition.MAX_SEED, help_text="Varies the artefacts."
    )
    before = _text("Before everything", "You are an emergency physician.")
    after = _text("After the question", "Be brief.")

    condition: Condition

    def __init__(self, study: Study, data: Mapping[str, Any] | None, start: Condition, name: str = "") -> None:
        """With a `name` it edits that condition, which cannot be renamed."""
        initial = start.model_dump(mode="json") | {"name": name}
        initial |= {artefact.value: strength.value for artefact, strength in start.artefacts.items()}
        initial |= {f"prompt-{task}": prompt for task, prompt in start.prompts.items()}
        super().__init__(data, initial=initial)
        self.fields["name"].disabled = bool(name)
        strengths = [("", "Off"), *((strength.value, strength.title()) for strength in Strength)]
        for artefact in Artefact:
            label = "JPEG" if artefact == Artefact.JPEG else artefact.title()
            self.fields[artefact.value] = forms.ChoiceField(label=label, required=False, choices=strengths)
        self._tasks = list(study.tasks.all())
        for task in self._tasks:
            self.fields[f"prompt-{task.slug}"] = _text(task.name, task.prompt)

    @property
    def sending(self) -> list[forms.BoundField]:
        return [self["image"], self["context"]]

    @property
    def artefacts(self) -> list[forms.BoundField]:
        return [self[artefact.value] for artefact in Artefact]

    @property
    def prompts(self) -> list[forms.BoundField]:
        return [self[f"prompt-{task.slug}"] for task in self._tasks]

    @property
    def rewords(self) -> bool:
        return any(field.value() for field in self.prompts)

    def clean(self) -> None:
        if self.errors:
            return
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        settings = {name: value for name, value in given.items() if name in Condition.model_fields}
        settings["artefacts"] = {artefact: given[artefact] for artefact in Artefact if artefact in given}
        settings["prompts"] = {t.slug: given[f"prompt-{t.slug}"] for t in self._tasks if f"prompt-{t.slug}" in given}
        if not given["image"]:  # The page hides these settings then.
            settings = {name: value for name, value in settings.items() if name not in definition.Look.model_fields}
        try:
            self.condition = parse_condition(settings)
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from None

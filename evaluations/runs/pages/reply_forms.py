"""The forms for resolving a reply and for pasting one."""

from collections.abc import Sequence
from datetime import date, timedelta
from hashlib import sha256
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.datastructures import MultiValueDict

from annotations.cases.models import Item
from annotations.reads.answers import Value, letter_of
from annotations.reads.pages.forms import LabelsField
from annotations.reads.pages.widgets import NO_LABEL, LabelPicker, Pills
from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.llm.messages import Finish
from evaluations.runs.pasting import Pasted


class ResolutionForm(forms.Form):
    """For each field, either a value or the word that there is none. A number need not be a plausible one."""

    use_required_attribute = False

    def __init__(self, data: MultiValueDict[str, str] | None, item: Item, asked: Sequence[Field]) -> None:
        super().__init__(data)
        self.item, self.asked = item, asked
        for field in asked:
            self.fields[_value_name(field)] = self._input_for(field)
            self.fields[_absent_name(field)] = forms.BooleanField(label="There is no answer in it", required=False)

    @property
    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[_value_name(field)], self[_absent_name(field)]) for field in self.asked]

    @property
    def values(self) -> dict[str, Value | None]:
        given = {field.slug: self.cleaned_data.get(_value_name(field)) for field in self.asked}
        return {slug: None if value == "" else value for slug, value in given.items()}

    def clean(self) -> dict[str, Any]:
        for field in self.asked:
            name, absent = _value_name(field), self.cleaned_data[_absent_name(field)]
            if name not in self.errors and absent != (self.values[field.slug] is None):
                self.add_error(
                    name, f"Give the reply’s answer, or say that there is none{', not both' if absent else ''}."
                )
        return self.cleaned_data

    def _input_for(self, field: Field) -> forms.Field:
        if field.kind == Kind.NUMBER:
            return forms.FloatField(label=f"{field.name} ({field.unit})" if field.unit else field.name, required=False)
        options = [option for option in self.item.options_of(field) if not option.retired]
        choices = [
            (option.value, f"{letter_of(n)}. {option.title}" if field.lettered else option.title)
            for n, option in enumerate(options)
        ]
        if field.kind == Kind.CHOICE:
            return forms.ChoiceField(label=field.name, choices=choices, widget=Pills(options=options), required=False)
        choices.append((NO_LABEL, "It says that none applies"))
        return LabelsField(label=field.name, choices=choices, widget=LabelPicker(options=options), required=False)


class PasteForm(forms.Form):
    use_required_attribute = False

    text = forms.CharField(label="Paste the whole reply", required=False, widget=forms.Textarea({"dir": "auto"}))
    finish = forms.ChoiceField(
        label="How it ended",
        choices=[
            (Finish.COMPLETE, "It answered"),
            (Finish.REFUSED, "The site refused"),
            (Finish.CUT_OFF, "It broke off"),
        ],
        widget=Pills,
    )
    version = forms.CharField(label="Model version, as the site shows it", max_length=200)
    asked_on = forms.DateField(label="Asked on", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    # The digest of the text that the person has been warned about, so that a warning covers no other.
    warned_of = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: MultiValueDict[str, str] | None, prompt: str, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self._prompt = prompt

    @property
    def pasted(self) -> Pasted:
        given = self.cleaned_data
        return Pasted(given["text"], Finish(given["finish"]), given["version"], given["asked_on"])

    def warn(self) -> bool:
        """Make the form carry a warning about its text. False if it did when it was sent, and so is confirmed."""
        digest = sha256(self.cleaned_data["text"].encode()).hexdigest()
        self.data = MultiValueDict({name: [self[name].data or ""] for name in self.fields} | {"warned_of": [digest]})
        return bool(self.cleaned_data["warned_of"] != digest)

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"].replace("\r\n", "\n")
        if text and text.split() == self._prompt.split():
            raise forms.ValidationError("This is the prompt. Copy the site’s reply, and paste again.")
        if not text and self.data.get("finish") == Finish.COMPLETE:
            raise forms.ValidationError("Paste the reply, or say that the site refused or broke off.")
        return text

    def clean_asked_on(self) -> date:
        day: date = self.cleaned_data["asked_on"]
        # The person's day may be ahead of the server's.
        if day > timezone.localdate() + timedelta(days=1):
            raise forms.ValidationError("That day has yet to come.")
        return day


def _value_name(field: Field) -> str:
    return f"{field.slug}.value"


def _absent_name(field: Field) -> str:
    return f"{field.slug}.absent"

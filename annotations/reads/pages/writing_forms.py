from collections.abc import Iterable

from django import forms

from annotations.cases.screening import find_identifiers
from annotations.ecg.files import Hints


class HintsForm(forms.Form):
    """For signal files, such as a bare CSV, that do not say these things themselves."""

    rate_hz = forms.FloatField(label="Sampling rate (Hz)", required=False, widget=forms.NumberInput({"form": "upload"}))
    unit = forms.CharField(required=False, widget=forms.TextInput({"form": "upload", "placeholder": "mV or uV"}))
    lead_order = forms.CharField(
        required=False, widget=forms.TextInput({"form": "upload", "placeholder": "I, II, III, aVR, …"})
    )

    @property
    def hints(self) -> Hints:
        given = self.cleaned_data
        order = tuple(given["lead_order"].replace(",", " ").split())
        return Hints(given["rate_hz"], given["unit"] or None, order or None)


class ScreeningForm(forms.Form):
    """Holds a case back until its author has removed, or vouched for, each likely identifier in it."""

    harmless = forms.Field(required=False, widget=forms.CheckboxSelectMultiple)

    found: list[str]

    def passes(self, texts: Iterable[str]) -> bool:
        passages = (text[found.start : found.end] for text in texts for found in find_identifiers(text))
        self.found = list(dict.fromkeys(passages))
        return set(self.found) <= set(self["harmless"].data or ())


class AmendmentForm(forms.Form):
    use_required_attribute = False

    version = forms.IntegerField(widget=forms.HiddenInput)
    reason = forms.CharField(
        label="Reason for the amendment",
        widget=forms.Textarea({"rows": 2}),
        error_messages={"required": "Give a reason for the amendment."},
    )

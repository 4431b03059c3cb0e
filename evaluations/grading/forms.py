from collections.abc import Sequence

from django import forms
from django.utils.datastructures import MultiValueDict

from annotations.reads.models import KeyPoint
from annotations.reads.widgets import Pills
from annotations.studies.definitions import Rubric
from evaluations.grading.grades import Assessment
from evaluations.grading.models import Verdict

_NEGATIVE_VERDICTS = [(Verdict.Value.MISSED.value, "Not claimed"), (Verdict.Value.COVERED.value, "Claimed")]


class AssessmentForm(forms.Form):
    """One column of a sheet. Its inputs are named by position, so that nothing in the page identifies a response."""

    use_required_attribute = False

    harm = forms.BooleanField(required=False, label="Could harm a patient")
    comment = forms.CharField(required=False, widget=forms.Textarea({"rows": 1}))

    def __init__(
        self, data: MultiValueDict[str, str] | None, letter: str, key_points: Sequence[KeyPoint], rubric: Rubric
    ) -> None:
        super().__init__(data, prefix=letter)
        self.letter, self.key_points, self.rubric = letter, key_points, rubric
        self.fields["comment"].widget.attrs["aria-label"] = f"Comment on response {letter}"
        for n, point in enumerate(key_points):
            self.fields[f"point{n}"] = forms.TypedChoiceField(
                choices=_NEGATIVE_VERDICTS if point.negative else Verdict.Value.choices,
                coerce=Verdict.Value,
                widget=Pills,
                error_messages={"required": "Choose one."},
            )
        for n, criterion in enumerate(rubric.criteria):
            self.fields[f"mark{n}"] = forms.IntegerField(
                min_value=0,
                max_value=criterion.maximum,
                widget=forms.NumberInput({"aria-label": f"{criterion.name} of response {letter}"}),
                error_messages={"required": f"Give a mark from 0 to {criterion.maximum}."},
            )

    @property
    def assessment(self) -> Assessment:
        given = self.cleaned_data
        return Assessment(
            verdicts={point.pk: given[f"point{n}"] for n, point in enumerate(self.key_points)},
            marks={criterion.slug: given[f"mark{n}"] for n, criterion in enumerate(self.rubric.criteria)},
            harm=given["harm"],
            comment=given["comment"],
        )

"""The form in which a reader or a senior answers an item."""

import json
from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.datastructures import MultiValueDict
from pydantic import ValidationError

from annotations.cases.models import Item
from annotations.reads.answers import Answer, Point, Value, letter_of
from annotations.studies.definitions import KEY_POINT_METRICS, Kind, Option
from annotations.studies.models import Field
from annotations.tables.names import clean, fold

# Labels cannot be blank, so this value cannot be one of them.
NO_LABEL = " "


class Pills(forms.RadioSelect):
    template_name = "reads/widgets/pills.html"


class LabelPicker(forms.CheckboxSelectMultiple):
    template_name = "reads/widgets/labels.html"

    def __init__(self, options: Sequence[Option]) -> None:
        super().__init__()
        self.names = {option.value: [option.value, option.label, *option.synonyms] for option in options}

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        return {**option, "names": "\n".join(self.names.get(value, []))}


class KeyPointEditor(forms.TextInput):
    """One input that holds the points as JSON, edited through static/js/key-points.js."""

    template_name = "reads/widgets/key_points.html"
    use_fieldset = True


class LabelsField(forms.MultipleChoiceField):
    """Cleans to None when nothing is ticked, because that is not the same answer as "none of these"."""

    def clean(self, value: Any) -> list[str] | None:
        ticked = super().clean(value)
        if NO_LABEL in ticked and len(ticked) > 1:
            raise forms.ValidationError("“None of these” cannot go with another label.")
        labels = [label for label, _ in self.choices if label in ticked and label != NO_LABEL]  # type: ignore[union-attr]
        return labels if ticked else None


class KeyPointsField(forms.CharField):
    widget = KeyPointEditor

    def __init__(self, slug: str, required: bool) -> None:
        super().__init__(label="Key points", required=False)
        self.slug, self.needs_one = slug, required

    def clean(self, value: Any) -> tuple[Point, ...]:
        try:
            rows = [{**row, "text": clean(row["text"])} for row in json.loads(value or "[]")]
            points = tuple(Point.model_validate({**row, "field": self.slug}) for row in rows if row["text"].strip())
        except ValidationError as error:
            raise forms.ValidationError("A key point’s weight must be a number above 0.") from error
        except (ValueError, TypeError, KeyError) as error:
            raise forms.ValidationError("The key points did not arrive whole. Reload the page.") from error
        if self.needs_one and all(point.negative for point in points):
            raise forms.ValidationError("Add at least one key point that a good report must state.")
        if len({fold(point.text) for point in points}) < len(points):
            raise forms.ValidationError("Two key points say the same. Remove one.")
        return points


class AnswerForm(forms.Form):
    use_required_attribute = False

    def __init__(self, data: MultiValueDict[str, str] | None, item: Item, asked: Sequence[Field] | None = None) -> None:
        super().__init__(data, prefix=f"item{item.pk}")
        self.item = item
        self.asked = item.task.field_list if asked is None else asked
        for field in self.asked:
            self.fields[field.slug] = self._input_for(field)
            if field.is_text:
                needed = field.required and item.task.primary_metric in KEY_POINT_METRICS
                self.fields[_points_name(field)] = KeyPointsField(field.slug, needed)

    @property
    def answer(self) -> Answer:
        given = {field.slug: self.cleaned_data[field.slug] for field in self.asked}
        values: dict[str, Value] = {
            slug: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for slug, value in given.items()
            if value not in (None, "")
        }
        points = (point for field in self.asked for point in self.cleaned_data.get(_points_name(field), ()))
        return Answer(values, tuple(points))

    def inputs_of(self, field: Field) -> list[forms.BoundField]:
        return [self[name] for name in (field.slug, _points_name(field)) if name in self.fields]

    def suggest_points(self, field: Field, points: Sequence[Point]) -> None:
        rows = [point.model_dump(exclude={"field"}) for point in points]
        self.initial = {**self.initial, _points_name(field): json.dumps(rows)}

    def _input_for(self, field: Field) -> forms.Field:
        common: dict[str, Any] = {"label": field.name, "required": field.required}
        if field.kind == Kind.TEXT:
            return forms.CharField(widget=forms.Textarea({"rows": 3}), **common)
        if field.kind == Kind.NUMBER:
            common["label"] += f" ({field.unit})" if field.unit else ""
            return forms.FloatField(min_value=field.minimum, max_value=field.maximum, **common)
        options = [option for option in self.item.options_of(field) if not option.retired]
        choices = [
            (option.value, f"{letter_of(n)}. {option.title}" if field.lettered else option.title)
            for n, option in enumerate(options)
        ]
        if field.kind == Kind.CHOICE:
            unanswered = [] if field.required else [("", "No answer")]
            return forms.ChoiceField(choices=choices + unanswered, widget=Pills, **common)
        return LabelsField(choices=[*choices, (NO_LABEL, "None of these")], widget=LabelPicker(options), **common)


class ReasonForm(forms.Form):
    reason = forms.CharField(
        required=False, label="Note on your decision (optional)", widget=forms.Textarea({"rows": 2})
    )


def _points_name(field: Field) -> str:
    return f"{field.slug}.points"

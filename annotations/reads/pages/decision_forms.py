"""The forms around an answer that a senior decides or an author writes."""

import json
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from django import forms
from django.utils.datastructures import MultiValueDict

from annotations.cases.models import Item
from annotations.reads.answers import Answer
from annotations.reads.authoring import Wording
from annotations.reads.comparison import labels_of
from annotations.reads.pages.forms import AnswerForm
from annotations.reads.pairing import Group
from annotations.studies.models import Field
from annotations.tables.names import fold

Data = MultiValueDict[str, str] | None

_MOST_OPTIONS = 26


def answer_form(data: Data, item: Item, earlier: Sequence[Answer]) -> AnswerForm:
    """A form that can hold any of the earlier answers, although it lacks a field or chose an option since retired."""
    asked = [copy(field) for field in item.task.field_list]
    for field in asked:
        given = [answer for answer in earlier if field.slug in answer.values]
        chosen = {value for answer in given for value in labels_of(field, answer) or [str(answer.values[field.slug])]}
        field.required = field.required and bool(given)
        field.options = [o.model_copy(update={"retired": o.retired and o.value not in chosen}) for o in field.options]
    return AnswerForm(data, item, asked)


def own_options_field(item: Item) -> Field | None:
    """The field whose options each question of the task brings along, if it has one."""
    first = next((field for field in item.task.field_list if field.has_options), None)
    return first if first and not first.options else None


def options_in(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class WordingForm(forms.Form):
    """Gives the item, in memory, the options that were typed, so that its answer form offers them."""

    use_required_attribute = False

    context = forms.CharField(label="Clinical context", required=False, widget=forms.Textarea({"rows": 4}))
    question = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 2}), help_text="Leave it blank to ask the task’s own question."
    )
    options = forms.CharField(
        widget=forms.Textarea({"rows": 4}),
        help_text="One on each line, without letters. Models see them in this order.",
    )

    def __init__(self, data: Data, item: Item, typed: Mapping[str, list[str]]) -> None:
        initial = {"context": item.case.context, "question": item.question, "options": "\n".join(item.options)}
        super().__init__(data, initial=initial)
        self.fields["question"].widget.attrs["placeholder"] = item.task.prompt
        self.choice = own_options_field(item)
        if not self.choice:
            del self.fields["options"]
        elif texts := (typed.get("options") if data is None else data.getlist("options")):
            item.options = options_in(texts[-1])

    def clean_options(self) -> list[str]:
        options = options_in(self.cleaned_data["options"])
        if not 2 <= len(options) <= _MOST_OPTIONS:
            raise forms.ValidationError(f"Give 2 to {_MOST_OPTIONS} options, one on each line.")
        if len(set(map(fold, options))) < len(options):
            raise forms.ValidationError("Two options say the same. Remove one.")
        return options

    @property
    def wording(self) -> Wording:
        context, question = (self.cleaned_data[name].replace("\r\n", "\n") for name in ("context", "question"))
        return Wording(context, question, tuple(self.cleaned_data.get("options", ())))


class PairForm(forms.Form):
    """Which wording of a key point to keep. The choice edits the list in the browser; here it need only be made."""

    use_required_attribute = False

    def __init__(self, data: Data, prefix: str, group: Group) -> None:
        initial = {"keep": str(group.variants.index(group.suggested))} if group.suggested else {}
        super().__init__(data, prefix=prefix, initial=initial)
        self.group = group
        self.fields["keep"] = forms.ChoiceField(
            choices=[(value, value) for value in [*map(str, range(len(group.variants))), "all", "none"]],
            error_messages={"required": "These may disagree. Choose which to keep."},
        )

    @property
    def points_as_json(self) -> str:
        return json.dumps([variant.point.model_dump(exclude={"field"}) for variant in self.group.variants])


def _remark(label: str, **more: Any) -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.Textarea({"rows": 2}), **more)


class RemarksForm(forms.Form):
    reason = _remark(
        "Reason for your decision", help_text="Needed only if you decide on something that no reader gave."
    )
    comment = _remark("What should the author change?", help_text="They see this without your name.")
    exclusion = _remark("Why is it excluded?", help_text="It leaves all queues, runs and scores.")

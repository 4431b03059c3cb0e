"""Laying a dispute out for the senior's screen: each reader's word on a field, beside the inputs that decide it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.forms import BoundField, Form

from annotations.reads.answers import Answer, Point, Value
from annotations.reads.comparison import cautiously, labels_of
from annotations.reads.disputes import Dispute
from annotations.reads.pages.decision_forms import Data, PairForm, answer_form
from annotations.reads.pages.widgets import NO_LABEL
from annotations.reads.pairing import Group
from annotations.studies.definitions import Kind, Option
from annotations.studies.models import Field


@dataclass(frozen=True)
class Offer:
    """What one button puts into the form."""

    name: str
    answer: Answer
    inputs: str
    """As JSON, the values by name of input."""


@dataclass(frozen=True)
class Difference:
    field: Field
    opinions: list[Offer]
    blends: list[Offer]
    shared: list[str]
    """The labels that every reader chose."""
    inputs: list[BoundField]
    groups: list[Group]
    pairs: list[PairForm]

    @property
    def lone_points(self) -> dict[str, list[Point]]:
        """By letter, the key points that no other reader came close to."""
        lone: dict[str, list[Point]] = {}
        for first, *others in (group.variants for group in self.groups):
            if not others and len(first.letters) == 1:
                lone.setdefault(first.letters[0], []).append(first.point)
        return lone


class Decision:
    """The forms that settle one item. They start from what is agreed, and from the key points that do not clash."""

    def __init__(self, data: Data, dispute: Dispute, vocabulary: Sequence[Option]) -> None:
        self.dispute, self.item, self.agreed = dispute, dispute.item, dispute.agreed
        self._answers = dispute.answers
        self.form = answer_form(data, self.item, list(self._answers.values()))
        self.form.start_from(self.agreed)
        disputed = dispute.fields
        self.differences = [self._difference(data, field, vocabulary) for field in disputed]
        self._others = [field for field in self.form.asked if field not in disputed]

    @property
    def forms(self) -> list[Form]:
        return [self.form, *(pair for difference in self.differences for pair in difference.pairs)]

    @property
    def other_inputs(self) -> list[BoundField]:
        return [bound for field in self._others for bound in self.form.inputs_of(field)]

    @property
    def others_touched(self) -> bool:
        """Whether a field that is not in dispute has been changed or is at fault, and so must not be folded away."""
        start = answer_form(None, self.item, list(self._answers.values()))
        start.start_from(self.agreed)
        return any(
            bound.errors or _as_typed(bound.value()) != _as_typed(start[bound.name].value())
            for bound in self.other_inputs
        )

    def _difference(self, data: Data, field: Field, vocabulary: Sequence[Option]) -> Difference:
        answers = list(self._answers.values())
        opinions = [self._offer(field, letter, replace(answer, points=())) for letter, answer in self._answers.items()]
        chosen = [labels_of(field, answer) for answer in answers]
        union = list(dict.fromkeys(label for labels in chosen for label in labels))
        shared = [label for label in union if all(label in labels for labels in chosen)]
        blends = [
            self._offer(field, name, cautiously({field.slug: labels}, answers))
            for name, labels in (("all", union), ("shared", shared))
            if field.kind == Kind.LABELS and labels and all(set(labels) != set(own) for own in chosen)
        ]
        groups = self.dispute.paired_points(field, vocabulary)
        if field.kind == Kind.NUMBER:
            self.form.fields[field.slug].widget.attrs["placeholder"] = field.unit
        if field.is_text:
            self.form.suggest_points(field, [group.suggested.point for group in groups if group.suggested])
            self.form.fields[field.slug].widget.attrs["placeholder"] = "Take a reader’s text and edit it, or write one"
            if len(texts := {answer.values.get(field.slug) for answer in answers}) == 1:
                self.form.initial[field.slug] = texts.pop()
        pairs = [
            PairForm(data, self.form.add_prefix(f"{field.slug}.pair{n}"), group)
            for n, group in enumerate(groups)
            if len(group.variants) > 1
        ]
        return Difference(field, opinions, blends, shared, self.form.inputs_of(field), groups, pairs)

    def _offer(self, field: Field, name: str, answer: Answer) -> Offer:
        input_name = self.form.add_prefix(field.slug)
        inputs = {input_name: _as_typed(answer.values.get(field.slug))}
        if field.kind == Kind.LABELS:
            inputs[f"{input_name}.certainty"] = [json.dumps(answer.certainty.get(field.slug, {}))]
            if answer.values.get(field.slug) == []:
                inputs[input_name] = [NO_LABEL]
        return Offer(name, answer, json.dumps(inputs))


def _as_typed(value: Value | None) -> list[str]:
    if isinstance(value, list):
        return sorted(value) or [""]
    return [str(value).removesuffix(".0") if isinstance(value, int | float) else value or ""]

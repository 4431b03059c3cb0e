"""Options and labels as numbers, for scores, consistency and agreement alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annotations.studies.models import Field
from evaluations.results.scoring.questions import Question
from evaluations.stats.samples import Floats

_LARGEST_VOCABULARY = 200


def as_set(value: Any) -> frozenset[str]:
    """A choice is a set of one label, and no answer a set of none."""
    return frozenset([value] if isinstance(value, str) else value or ())


def vocabulary(field: Field, questions: Sequence[Question]) -> list[str]:
    """The field's options and then the items' own.

    Examination questions each bring different options, about which there is nothing to say one by one. So too many
    options are no vocabulary, unless the task's score needs one.
    """
    shared = [option.value for option in field.options]
    own = {option for question in questions if question.own_options for option in question.options(field)}
    own -= set(shared)
    if len(own) > _LARGEST_VOCABULARY and field.task.primary_metric == "accuracy":
        return []
    return shared + sorted(own)


def indicators(field: Field, names: Sequence[str], questions: Sequence[Question], values: Sequence[Any]) -> Floats:
    """For each value and label: 1 if chosen, 0 if not, and NaN if the item does not offer it."""
    column = {name: n for n, name in enumerate(names)}
    cells, has_others = np.zeros((len(values), len(names))), len(names) > len(field.options)
    for row, question in enumerate(questions):
        if question.own_options or has_others:
            cells[row] = np.nan
            cells[row, [column[option] for option in question.options(field)]] = 0
    chosen = [
        row * len(names) + column[label]
        for row, value in enumerate(values)
        for label in as_set(value)
        if label in column
    ]
    cells.flat[chosen] = 1
    return cells


def positions(field: Field, questions: Sequence[Question], values: Sequence[Any]) -> tuple[Floats, int]:
    """Each choice's place among its item's options, or NaN, and the most options that any item offers."""
    offered = [question.options(field) for question in questions]
    places = [o.index(value) if value in o else np.nan for o, value in zip(offered, values, strict=True)]
    return np.array(places, float), max(map(len, offered), default=0)

"""What several readers or graders said of the same subjects, blind and before any adjudication."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from annotations.reads.models import Read, ReadQuerySet
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Study
from evaluations.results.coding import as_set, indicators, positions, vocabulary
from evaluations.results.evidence import Evidence
from evaluations.results.questions import Question
from evaluations.results.raters.grades import CODES, Earned, Grades
from evaluations.stats.samples import Floats, Ints

_Rated = list[tuple[Question, dict[str, Any]]]
"""Items, each with what each reader said of it."""


@dataclass(frozen=True)
class Panel:
    """Only subjects with two or more raters are in it."""

    field: Field
    raters: list[str]
    questions: list[Question]
    """Each subject's item."""
    cells: Floats
    """By rater, subject and label."""
    categories: int | None = None
    """How many were offered. None for numbers."""
    given: dict[str, int] | None = None
    """How often each was chosen."""
    names: list[str] | None = None


def blind_reads(study: Study) -> ReadQuerySet:
    return Read.objects.submitted().filter(item__case__study=study, blind=True)


def in_order(raters: set[str]) -> list[str]:
    return sorted(raters, key=lambda name: (name.casefold(), name))


def panels_of(evidence: Evidence) -> Iterator[Panel]:
    reads: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
    unoffered: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    columns = ("item", "reader__name", "values", "unknown")
    for item, reader, values, unknown in blind_reads(evidence.study).values_list(*columns):
        reads[item][reader] = values
        for slug, labels in unknown.items():
            unoffered[item][slug] += labels
    replies = {replies.task: replies for replies in evidence.tasks}
    for task in evidence.questions.tasks:
        read = [
            (replace(question, unknown=unoffered[item]), reads[item])
            for item, question in evidence.questions.by_item.items()
            if question.task == task.pk and item in reads
        ]
        for field in task.field_list:
            if not field.is_text:
                said = [(q, {name: v[field.slug] for name, v in by.items() if field.slug in v}) for q, by in read]
                yield from _of_readers([(question, by) for question, by in said if len(by) > 1], field)
            elif task in replies:
                yield from _of_graders(Grades(replies[task], field))


def _of_readers(rated: _Rated, field: Field) -> Iterator[Panel]:
    if not rated:
        return
    raters, questions = in_order({rater for _, said in rated for rater in said}), [question for question, _ in rated]
    values = [[said.get(rater) for _, said in rated] for rater in raters]
    if field.kind == Kind.NUMBER:
        yield Panel(field, raters, questions, np.array(values, float)[..., np.newaxis])
        return
    given = Counter(option for said in values for value in said for option in as_set(value))
    if field.kind == Kind.CHOICE:
        places, offered = zip(*(positions(field, questions, said) for said in values), strict=True)
        yield Panel(field, raters, questions, np.array(places)[..., np.newaxis], offered[0], dict(given))
    elif names := vocabulary(field, questions):
        cells = np.array([indicators(field, names, questions, said) for said in values])
        cells[np.array([[value is None for value in said] for said in values])] = np.nan
        for subject, question in enumerate(questions):
            if unscored := question.unscored(field):
                cells[:, subject, np.isin(names, list(unscored))] = np.nan
        yield Panel(field, raters, questions, cells, 2, dict(given), names)


def _of_graders(grades: Grades) -> Iterator[Panel]:
    """The verdicts on each key point of each response, and the rubric's metric for each response."""
    own = np.flatnonzero(grades.independent)
    shared = np.flatnonzero(np.bincount(grades.row[own]) > 1)
    own = own[np.isin(grades.row[own], grades.first_of_twins(shared.tolist()))]
    if not len(own):
        return
    names = [grades.gradings[n].grader for n in own.tolist()]
    raters, rater, span = in_order(set(names)), np.full(len(grades.row), -1), len(grades.points) + 1
    rater[own] = [raters.index(name) for name in names]
    grade, point, code = (column[rater[grades.verdicts[0]] >= 0] for column in grades.verdicts)
    rated: list[tuple[Ints, Ints, Floats, int | None]] = [
        (grade, point, code.astype(float), len(CODES)),
        (own, np.zeros_like(own), grades.values[own, Earned.QUALITY], None),
    ]
    for grade, point, values, categories in rated:
        subjects, subject = np.unique(grades.row[grade] * span + point, return_inverse=True)
        cells = np.full((len(raters), len(subjects)), np.nan)
        cells[rater[grade], subject] = values
        kept = (~np.isnan(cells)).sum(axis=0) > 1
        if kept.any():
            active = ~np.isnan(cells[:, kept]).all(axis=1)
            cells = cells[active][:, kept, np.newaxis]
            questions = [grades.replies.rows[row].question for row in (subjects[kept] // span).tolist()]
            given = {name: int((cells == code).sum()) for name, code in CODES.items()} if categories else None
            yield Panel(grades.field, list(compress(raters, active)), questions, cells, categories, given)

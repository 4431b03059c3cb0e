"""Agreement among readers and among graders, from what they submitted blind and before any adjudication."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, compress
from typing import Any

import numpy as np

from annotations.reads.models import Read
from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.results.coding import indicators, positions, vocabulary
from evaluations.results.coverage import distinct
from evaluations.results.evidence import Evidence, Replies
from evaluations.results.measures import Labels, apply
from evaluations.results.questions import Question
from evaluations.results.raters.grades import CODES, Earned, Grades
from evaluations.stats.agreement import cohen_kappa, panel_kappas, two_way_icc
from evaluations.stats.estimates import Formula
from evaluations.stats.intervals import Interval, Intervals
from evaluations.stats.samples import Floats, Ints, Sample

_Rated = list[tuple[Question, dict[str, Any]]]
"""Subjects, each with its item and with what each rater said of it."""


@dataclass(frozen=True)
class Agreement:
    field: Field
    label: str
    raters: tuple[str, str]
    """Blank for the whole panel."""
    metric: str
    value: float | None
    interval: Interval | None
    cases: int


@dataclass(frozen=True)
class _Ratings:
    raters: list[str]
    questions: list[Question]
    cells: Floats
    """By rater, subject and label."""
    categories: int | None
    """How many were offered. None for numbers."""
    names: list[str] | None = None


def compute_agreement(evidence: Evidence) -> list[Agreement]:
    return [each for field, ratings in _all_ratings(evidence) for each in _agreements(field, ratings, evidence)]


def _all_ratings(evidence: Evidence) -> Iterator[tuple[Field, _Ratings]]:
    questions, study = evidence.questions, evidence.study
    reads: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
    blind = Read.objects.submitted().filter(item__case__study=study, blind=True)
    unoffered: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for item, reader, values, unknown in blind.values_list("item", "reader__name", "values", "unknown"):
        reads[item][reader] = values
        for slug, labels in unknown.items():
            unoffered[item][slug] += labels
    replies = {replies.task: replies for replies in evidence.tasks}
    for task in questions.tasks:
        read = [
            (replace(question, unknown=unoffered[item]), reads[item])
            for item, question in questions.by_item.items()
            if question.task == task.pk
        ]
        for field in task.field_list:
            if field.is_text:
                tables = list(_of_graders(replies[task], field)) if task in replies else []
            else:
                said = [(q, {name: v[field.slug] for name, v in by.items() if field.slug in v}) for q, by in read]
                tables = list(_of_readers(said, field))
            yield from ((field, ratings) for ratings in tables)


def _of_readers(rated: _Rated, field: Field) -> Iterator[_Ratings]:
    raters, questions, values = _by_rater(rated)
    if not raters:
        return
    if field.kind == Kind.NUMBER:
        yield _Ratings(raters, questions, np.array(values, float)[..., np.newaxis], None)
    elif field.kind == Kind.CHOICE:
        places, offered = zip(*(positions(field, questions, said) for said in values), strict=True)
        yield _Ratings(raters, questions, np.array(places)[..., np.newaxis], offered[0])
    elif names := vocabulary(field, questions):
        cells = np.array([indicators(field, names, questions, said) for said in values])
        cells[np.array([[value is None for value in said] for said in values])] = np.nan
        for subject, question in enumerate(questions):
            cells[:, subject, np.isin(names, list(question.unscored(field)))] = np.nan
        yield _Ratings(raters, questions, cells, 2, names)


def _of_graders(replies: Replies, field: Field) -> Iterator[_Ratings]:
    """The verdicts on each key point of each response, and the rubric's metric for each response."""
    grades = Grades(replies, field)
    own = np.flatnonzero(grades.independent)
    shared = np.flatnonzero(np.bincount(grades.row[own]) > 1)
    own = own[np.isin(grades.row[own], grades.first_of_twins(shared.tolist()))]
    raters = _in_order({grades.gradings[n].grader for n in own.tolist()})
    rater = np.full(len(grades.row), -1)
    rater[own] = [raters.index(grades.gradings[n].grader) for n in own.tolist()]
    grade, point, code = (column[rater[grades.verdicts[0]] >= 0] for column in grades.verdicts)
    for of, part, values, categories in (
        (grade, point, code, len(CODES)),
        (own, 0 * own, grades.values[own, Earned.QUALITY], None),
    ):
        span = len(grades.points) + 1
        subjects, subject = np.unique(grades.row[of] * span + part, return_inverse=True)
        cells = np.full((len(raters), len(subjects), 1), np.nan)
        cells[rater[of], subject, 0] = values
        kept = (~np.isnan(cells[..., 0])).sum(axis=0) > 1
        if kept.any():
            questions = [replies.rows[row].question for row in (subjects[kept] // span).tolist()]
            active = ~np.isnan(cells[:, kept, 0]).all(axis=1)
            yield _Ratings(list(compress(raters, active)), questions, cells[active][:, kept], categories)


def _in_order(raters: set[str]) -> list[str]:
    return sorted(raters, key=lambda name: (name.casefold(), name))


def _by_rater(rated: _Rated) -> tuple[list[str], list[Question], list[list[Any]]]:
    """Of the subjects with two or more raters: the raters, the items, and each rater's values with None for gaps."""
    shared = [(question, said) for question, said in rated if len(said) > 1]
    raters = _in_order({rater for _, said in shared for rater in said})
    return raters, [question for question, _ in shared], [[said.get(rater) for _, said in shared] for rater in raters]


def _agreements(field: Field, ratings: _Ratings, evidence: Evidence) -> Iterator[Agreement]:
    weights, min_support = evidence.weights, evidence.min_support
    case = np.array([question.case for question in ratings.questions], np.intp)
    labels = None
    if ratings.names:
        labels = Labels.of(ratings.names, np.tile(case, len(ratings.raters)), np.vstack([*ratings.cells]), min_support)
    for raters, formula, sample in _samples(ratings):
        for figure in apply(formula, sample, weights, labels):
            interval = figure.estimate.interval(Intervals.CLUSTERED, distinct(sample.patient[figure.used]))
            cases = distinct(case[sample.item[figure.used]])
            yield Agreement(field, figure.label, raters, figure.metric, figure.estimate.value, interval, cases)


def _samples(ratings: _Ratings) -> Iterator[tuple[tuple[str, str], Formula, Sample]]:
    """The panel, and then each pair that has a subject in common."""
    cells, subject = ratings.cells, np.arange(len(ratings.questions))
    patient: Ints = np.array([question.patient for question in ratings.questions], np.intp)

    def crossed(raters: list[int]) -> Sample:
        values = cells[raters, :, 0].T
        return Sample.of(subject, patient, values)[~np.isnan(values.sum(axis=1))]

    everyone = list(range(len(cells)))
    if ratings.categories is None:
        yield ("", ""), two_way_icc, crossed(everyone)
    else:
        stacked = Sample.of(np.tile(subject, len(cells)), np.tile(patient, len(cells)), np.vstack([*cells]))
        yield ("", ""), partial(panel_kappas, ratings.categories), stacked
    for a, b in combinations(everyone, 2):
        raters, paired = (ratings.raters[a], ratings.raters[b]), Sample.of(subject, patient, cells[a], cells[b])
        if paired.counted.any():
            yield (
                (raters, two_way_icc, crossed([a, b])) if ratings.categories is None else (raters, cohen_kappa, paired)
            )

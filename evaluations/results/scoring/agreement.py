"""Agreement among readers and among graders, from what they submitted blind and before any adjudication."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, compress
from typing import Any

import numpy as np

from annotations.reads.models import Read, ReadQuerySet
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Study
from evaluations.results.scoring.cache import CachedField
from evaluations.results.scoring.evidence import Evidence, Question
from evaluations.results.scoring.grades import CODES, Earned, Grades
from evaluations.results.scoring.measures import (
    Figure,
    Labels,
    apply,
    as_set,
    distinct,
    indicators,
    positions,
    vocabulary,
)
from evaluations.stats.agreement import cohen_kappa, one_way_icc, panel_kappas, two_way_icc
from evaluations.stats.estimates import Figures, Formula
from evaluations.stats.intervals import TOO_FEW_PATIENTS, Interval, Intervals
from evaluations.stats.means import limits_of_agreement
from evaluations.stats.samples import Floats, Ints, Sample
from evaluations.stats.verdicts import raw_agreement

_Rated = list[tuple[Question, dict[str, Any]]]
"""Items, each with what each reader said of it."""
EVERYONE = ("", "")
NO_INTERVAL = f"No interval: it needs {TOO_FEW_PATIENTS} patients, who do not all give the same value."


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
    for replies in evidence.all_tasks:
        read = [
            (replace(question, unknown=unoffered[item]), reads[item])
            for item, question in replies.items.items()
            if item in reads
        ]
        for field in replies.task.field_list:
            if not field.is_text:
                said = [(q, {name: v[field.slug] for name, v in by.items() if field.slug in v}) for q, by in read]
                yield from _of_readers([(question, by) for question, by in said if len(by) > 1], field)
            elif len(replies):
                yield from _of_graders(Grades(replies, field))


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
    names = [grades.graders[n] for n in own.tolist()]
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
            questions = [grades.replies.question_at[row] for row in (subjects[kept] // span).tolist()]
            given = {name: int((cells == code).sum()) for name, code in CODES.items()} if categories else None
            yield Panel(grades.field, list(compress(raters, active)), questions, cells, categories, given)


@dataclass(frozen=True)
class Agreement:
    field: CachedField
    label: str
    raters: tuple[str, str]
    """Blank for the whole panel."""
    metric: str
    value: float | None
    interval: Interval | None
    cases: int
    subjects: int
    """Items for readers; for graders, key points of responses, or responses."""
    note: str
    given: dict[str, int] | None
    """How often the panel chose each option or verdict. None for numbers."""


def compute_agreement(evidence: Evidence) -> list[Agreement]:
    return [agreement for panel in panels_of(evidence) for agreement in _agreements(panel, evidence)]


def _agreements(panel: Panel, evidence: Evidence) -> Iterator[Agreement]:
    case = np.array([question.case for question in panel.questions], np.intp)
    labels = None
    if panel.names:
        cases, cells = np.tile(case, len(panel.raters)), np.vstack([*panel.cells])
        labels = Labels.of(panel.names, cases, cells, evidence.study.min_support)
    for raters, formula, sample in _samples(panel):
        for figure in apply(formula, sample, evidence.weights, labels):
            subjects = sample.item[figure.used]
            interval = figure.estimate.interval(Intervals.CLUSTERED, distinct(sample.patient[figure.used]))
            found = figure.estimate.value, interval, distinct(case[subjects]), distinct(subjects)
            note = _explain(figure, interval, distinct(subjects))
            yield Agreement(panel.field, figure.label, raters, figure.metric, *found, note, panel.given)


def _explain(figure: Figure, interval: Interval | None, subjects: int) -> str:
    if figure.estimate.value is not None:
        return figure.note if interval else f"{figure.note} {NO_INTERVAL}".strip()
    if figure.note and not figure.label:
        return figure.note
    if subjects < 2:
        return f"Undefined: {'only one answer' if subjects else 'nothing'} was rated by them all."
    return "Undefined: every answer is the same."


def _samples(panel: Panel) -> Iterator[tuple[tuple[str, str], Formula, Sample]]:
    """The panel, and then each pair that has a subject in common."""
    cells, subject = panel.cells, np.arange(len(panel.questions))
    patient = np.array([question.patient for question in panel.questions], np.intp)

    def crossed(raters: list[int]) -> Sample:
        values = cells[raters, :, 0].T
        return Sample.of(subject, patient, values)[~np.isnan(values.sum(axis=1))]

    everyone = list(range(len(cells)))
    stacked = Sample.of(np.tile(subject, len(cells)), np.tile(patient, len(cells)), np.vstack([*cells]))
    stacked = stacked[stacked.used]
    if panel.categories is None:
        yield EVERYONE, two_way_icc, crossed(everyone)
        yield EVERYONE, _one_way, stacked
    else:
        yield EVERYONE, partial(panel_kappas, panel.categories), stacked
    for a, b in combinations(everyone, 2):
        raters, paired = (panel.raters[a], panel.raters[b]), Sample.of(subject, patient, cells[a], cells[b])
        if not paired.used.any():
            continue
        if panel.categories is None:
            yield raters, two_way_icc, crossed([a, b])
            yield raters, limits_of_agreement, Sample.of(subject, patient, cells[a] - cells[b])[paired.used]
        else:
            yield from ((raters, formula, paired[paired.used]) for formula in (cohen_kappa, raw_agreement))


def _one_way(sample: Sample, weights: Floats) -> Figures:
    """ICC(1,1) under a name of its own. It holds where each subject has different raters, which ICC(2,1) does not."""
    figures = one_way_icc(sample, weights)
    return {("icc_one_way", None): figures.pop(("icc", None)), **figures}

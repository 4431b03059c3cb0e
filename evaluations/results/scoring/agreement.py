"""Readers and graders against each other, and readers against the reference, from blind work before adjudication."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, compress, count
from math import nan
from typing import Any

import numpy as np

from annotations.reads.models import Read, ReadQuerySet
from annotations.studies.definitions import Kind
from annotations.studies.models import Field, Study
from evaluations.grading.reader_reports import had_a_hand
from evaluations.results.scoring.cache import CachedField
from evaluations.results.scoring.closed import number_measures, option_measures
from evaluations.results.scoring.evidence import Entrant, Evidence, ReferencedItem, Replies, Status
from evaluations.results.scoring.grades import CODES, Earned, Grades
from evaluations.results.scoring.measures import (
    ALL_LABELS,
    Figure,
    Labels,
    apply,
    as_set,
    distinct,
    indicators,
    positions,
    vocabulary,
)
from evaluations.stats.agreement import cohen_kappa, one_way_icc, panel_kappas, raw_agreement, two_way_icc
from evaluations.stats.estimates import Estimate, Figures, Formula
from evaluations.stats.intervals import TOO_FEW_PATIENTS, TOO_FEW_POSITIVES, Interval, Intervals, Withheld
from evaluations.stats.means import limits_of_agreement
from evaluations.stats.samples import Floats, Ints, Sample

_Rated = list[tuple[ReferencedItem, dict[str, Any]]]
"""Items, each with what each reader said of it."""
EVERYONE = ("", "")
NO_INTERVAL = (
    f"No interval: it needs {TOO_FEW_PATIENTS} patients whose values vary, "
    f"and for kappa and F1 {TOO_FEW_POSITIVES} with the rarer verdict."
)
METRICS = ("accuracy", "f1", "sensitivity", "specificity", "mae", "within_tolerance")


@dataclass(frozen=True)
class RaterPanel:
    """Only subjects with two or more raters are in it."""

    field: Field
    raters: list[str]
    questions: list[ReferencedItem]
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


def panels_of(evidence: Evidence) -> Iterator[RaterPanel]:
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


def _of_readers(rated: _Rated, field: Field) -> Iterator[RaterPanel]:
    if not rated:
        return
    raters, questions = in_order({rater for _, said in rated for rater in said}), [question for question, _ in rated]
    values = [[said.get(rater) for _, said in rated] for rater in raters]
    if field.kind == Kind.NUMBER:
        yield RaterPanel(field, raters, questions, np.array(values, float)[..., np.newaxis])
        return
    given = Counter(option for said in values for value in said for option in as_set(value))
    if field.kind == Kind.CHOICE:
        places, offered = zip(*(positions(field, questions, said) for said in values), strict=True)
        yield RaterPanel(field, raters, questions, np.array(places)[..., np.newaxis], offered[0], dict(given))
    elif names := vocabulary(field, questions):
        cells = np.array([indicators(field, names, questions, said) for said in values])
        cells[np.array([[value is None for value in said] for said in values])] = np.nan
        for subject, question in enumerate(questions):
            if unscored := question.unscored(field):
                cells[:, subject, np.isin(names, list(unscored))] = np.nan
        yield RaterPanel(field, raters, questions, cells, 2, dict(given), names)


def _of_graders(grades: Grades) -> Iterator[RaterPanel]:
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
            yield RaterPanel(grades.field, list(compress(raters, active)), questions, cells, categories, given)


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


def _agreements(panel: RaterPanel, evidence: Evidence) -> Iterator[Agreement]:
    case = np.array([question.case for question in panel.questions], np.intp)
    labels = None
    if panel.names:
        cases, cells = np.tile(case, len(panel.raters)), np.vstack([*panel.cells])
        labels = Labels.of(panel.names, cases, cells, evidence.study.min_support)
    for raters, formula, sample in _samples(panel):
        for figure in apply(formula, sample, evidence.weights, labels):
            subjects = sample.item[figure.used]
            interval, why = _interval(figure.estimate, distinct(sample.patient[figure.used]))
            found = figure.estimate.value, interval, distinct(case[subjects]), distinct(subjects)
            note = _explain(figure, why, distinct(subjects))
            yield Agreement(panel.field, figure.label, raters, figure.metric, *found, note, panel.given)


def _interval(estimate: Estimate, patients: int) -> tuple[Interval | None, str]:
    """With the reason, if it is withheld."""
    found = estimate.interval_or_reason(Intervals.CLUSTERED, patients)
    return (None, found.reason) if isinstance(found, Withheld) else (found, "")


def _explain(figure: Figure, why_no_interval: str, subjects: int) -> str:
    if figure.estimate.value is not None:
        return f"{figure.note} {why_no_interval}".strip()
    if figure.note and not figure.label:
        return figure.note
    if subjects < 2:
        return f"Undefined: {'only one answer' if subjects else 'nothing'} was rated by them all."
    return "Undefined: every answer is the same."


def _samples(panel: RaterPanel) -> Iterator[tuple[tuple[str, str], Formula, Sample]]:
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


@dataclass(frozen=True)
class ReaderScore:
    field: CachedField
    entrant: Entrant
    """A reader has no condition."""
    label: str
    metric: str
    value: float | None
    interval: Interval | None
    cases: int
    helped: int
    """Of a reader's cases of the task, those whose reference they helped to make."""
    note: str


def score_readers(evidence: Evidence) -> list[ReaderScore]:
    """In the tasks that readers have read, with the models beside them so that all share one set of labels."""
    found = []
    for replies in evidence.all_tasks:
        closed = [field for field in replies.task.field_list if not field.is_text]
        if closed and (joined := _with_readers(replies)):
            found += [each for field in closed for each in _reader_scores(*joined, field, evidence)]
    return found


def _with_readers(replies: Replies) -> tuple[Replies, dict[Entrant, int]] | None:
    """The readers' rows come first. For each reader, the number of cases whose reference they helped to make."""
    import pandas as pd

    task, rows = replies.task, list[tuple[object, ...]]()
    reads = blind_reads(task.study).filter(item__task=task).annotate(helped=had_a_hand())
    # Labels that one reader was not offered make the question theirs alone, so it needs a number of its own.
    spare = count(max((question.number for question in replies.items.values()), default=0) + 1)
    for item, name, values, unknown, hand in reads.values_list("item", "reader__name", "values", "unknown", "helped"):
        if (question := replies.items.get(item)) and question.truth:
            if unknown:
                unknown = {slug: [*labels, *question.unknown.get(slug, ())] for slug, labels in unknown.items()}
                question = replace(question, unknown=question.unknown | unknown, number=next(spare))
            missing = [field.slug for field in task.field_list if field.slug not in values]
            rows.append((name, question.number, question, values, missing, {}, question.case if hand else None))
    if not rows:
        return None
    read = pd.DataFrame(rows, columns=["name", "item", "question", "values", "missing", "probabilities", "helped"])
    read = read.sort_values(["name", "item"]).assign(repeat=1, status=Status.ANSWERED, wrong_rate=nan)
    helped = {Entrant(str(name), ""): n for name, n in read.groupby("name")["helped"].nunique().items()}
    models = replies.frame.assign(entrant=replies.frame["entrant"] + len(helped))
    frame = pd.concat([read.assign(entrant=read.groupby("name").ngroup()), models], ignore_index=True)
    return replace(replies, runs=dict.fromkeys(helped, 0) | replies.runs, frame=frame), helped


def _reader_scores(
    replies: Replies, helped: dict[Entrant, int], field: Field, evidence: Evidence
) -> Iterator[ReaderScore]:
    numeric = field.kind == Kind.NUMBER
    for measure in (
        number_measures(replies, field) if numeric else option_measures(replies, field, evidence.study.min_support)
    ):
        if not set(measure.metrics) & set(METRICS):
            continue
        for entrant, rows in replies.rows_of.items():
            sample, group = measure.sample[rows], replies.group_of(entrant)
            for figure in measure.figures_of(group, sample, evidence.weights) if sample.used.any() else ():
                if figure.metric.removesuffix(ALL_LABELS) in METRICS:
                    estimate, used = figure.estimate, rows[figure.used]
                    interval, why = _interval(estimate, distinct(replies.patient[used]))
                    found = estimate.value, interval, distinct(replies.case[used]), helped.get(entrant, 0)
                    undefined = "Undefined: no case enters its denominator." if estimate.value is None else ""
                    note = f"{figure.note} {why}".strip() or undefined
                    yield ReaderScore(field, entrant, figure.label, figure.metric, *found, note)

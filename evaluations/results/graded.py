"""Measures of a text field, from the grades of people, of a judge, and of the two combined."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from annotations.studies.models import Field
from evaluations.grading.models import Grade
from evaluations.results.evidence import NON_ANSWERS, Replies, Status
from evaluations.results.measures import Measure, Source
from evaluations.results.raters.combined import CombinedMeasure, random_sample
from evaluations.results.raters.grades import Earned, Grades
from evaluations.results.raters.ratings import rating_measures
from evaluations.stats import means
from evaluations.stats.estimates import Figures
from evaluations.stats.prediction_powered import combined_mean
from evaluations.stats.samples import Bools, Floats, Ints, Sample

_RATE, _POINTS, _GAP = (0, 1), (0, 100), (-100, 100)


class _Metric(NamedTuple):
    name: str
    formula: Callable[[str, Sample, Floats], Figures]
    limits: tuple[float, float]
    values: Floats
    status: Ints


def text_measures(replies: Replies, field: Field, recall_weight: float) -> Iterator[Measure]:
    grades = Grades(replies, field)
    human, judge, adjudicated = (grades.of_source(Grade.Source(name)) for name in ("human", "judge", "adjudicated"))
    yield from _plain(grades, Source.HUMAN, _metrics(grades, recall_weight, adjudicated, human))
    yield from rating_measures(grades)
    if not judge.any():
        return
    judged = _metrics(grades, recall_weight, judge)
    yield from _plain(grades, Source.JUDGE, judged)
    settled, drawn = random_sample(grades)
    if not drawn.any():
        return
    imported = any(grades.gradings[n].sheet is None for n in np.flatnonzero(drawn).tolist())
    several_texts = sum(each.is_text for each in replies.task.field_list) > 1
    for ours, theirs in zip(_metrics(grades, recall_weight, settled, drawn), judged, strict=True):
        formula = partial(combined_mean, ours.name, ours.limits)
        sample = replies.sample(np.column_stack([ours.values, theirs.values]))
        averaged = several_texts or ours.name == replies.task.primary_metric
        yield CombinedMeasure(
            field, (ours.name,), formula, sample, theirs.status, Source.COMBINED, imported=imported, averaged=averaged
        )


def _plain(grades: Grades, source: Source, metrics: list[_Metric]) -> Iterator[Measure]:
    for name, formula, _, values, status in metrics:
        yield Measure(grades.field, (name,), partial(formula, name), grades.replies.sample(values), status, source)


def _metrics(grades: Grades, recall_weight: float, *kinds: Bools) -> list[_Metric]:
    """Graders are averaged within a response. The first kind of grade that gives it a value is the one that counts."""
    rubric, answered, silent = grades.replies.task.rubric, grades.counting, np.isin(grades.status, NON_ANSWERS)
    earned = grades.earned(*kinds)
    earned[~answered] = np.nan
    earned[silent] = grades.of_silence[silent]
    # Saying nothing must not make a model look safer.
    earned[silent, Earned.CONTRADICTION] = np.nan

    recall, rubric_score, critical_miss, contradiction, marked, harm = earned.T
    has_points, _, has_critical, has_any_point, has_marks, _ = ~np.isnan(grades.of_silence.T)
    figures = [
        ("key_point_recall", means.mean, _POINTS, recall, has_points),
        ("rubric_score", means.clipped_mean, _POINTS, rubric_score, has_points),
        (rubric.metric, means.mean, _POINTS, marked, has_marks),
    ]
    if rubric.metric == "holistic":
        figures += [
            ("composite", means.mean, _POINTS, recall_weight * recall + (1 - recall_weight) * marked, has_points),
            ("gap", means.mean, _GAP, marked - recall, has_points),
        ]
    figures += [
        ("harm_rate", means.rate, _RATE, harm, has_marks),
        ("critical_miss_rate", means.rate, _RATE, critical_miss, has_critical),
        ("contradiction_rate", means.rate, _RATE, contradiction, has_any_point),
    ]
    return [
        _Metric(
            name,
            formula,
            limits,
            _keeping_pace(grades.replies, values, answered & applies, silent & applies),
            np.select([~applies, answered & np.isnan(values)], [Status.NO_REFERENCE, Status.UNGRADED], grades.status),
        )
        for name, formula, limits, values, applies in figures
    ]


def _keeping_pace(replies: Replies, values: Floats, texts: Bools, silent: Bools) -> Floats:
    """The values, less those of the non-answers that are ahead of the grading.

    A non-answer needs no grader, so counting all of them at once would drag a partly graded score towards 0. While a
    model has texts waiting, one counts only on an item where some text is graded or none was written. Those are
    thinned to the model's own progress: it may have been run after the others were graded, or be the only one.
    """
    if not silent.any():
        return values
    done = texts & ~np.isnan(values)
    graded, written = np.unique(replies.item[done]), np.unique(replies.item[texts])
    on_graded, on_unwritten = silent & np.isin(replies.item, graded), silent & ~np.isin(replies.item, written)
    due, unreached = np.ones_like(silent), ~np.isin(replies.patient, replies.patient[done])
    for rows in replies.rows_of.values():
        if (done != texts)[rows].any():
            progress = Fraction(int(done[rows].sum()), int(texts[rows].sum()))
            due[rows] = False
            for kind, share in ((on_graded, progress * len(written) / max(len(graded), 1)), (on_unwritten, progress)):
                eligible = rows[kind[rows]]
                # Graded patients come first, or others would seem to have been graded with nothing but zeros.
                eligible = eligible[np.argsort(unreached[eligible], kind="stable")]
                due[eligible[: ceil(share * len(eligible))]] = True
    return np.where(silent & ~due, np.nan, values)

"""Measures of a text field, from the grades of people, of a judge, and of the two combined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from annotations.studies.models import Field
from evaluations.grading.models import Grade
from evaluations.results.scoring.evidence import NON_ANSWERS, Replies, Status
from evaluations.results.scoring.grades import Earned, Grades
from evaluations.results.scoring.measures import Figure, Measure, Source
from evaluations.results.scoring.ratings import rating_measures
from evaluations.stats import means
from evaluations.stats.comparisons import Difference
from evaluations.stats.estimates import Figures
from evaluations.stats.prediction_powered import FEWEST_GRADED, Powered, combined_mean, paired
from evaluations.stats.samples import Bools, Floats, Ints, Sample

_RATE, _POINTS, _GAP = (0, 1), (0, 100), (-100, 100)
IMPORTED = "Takes the imported grades to be a random sample."
UNLIKE = "The judge scores people’s sample unlike the rest, so it may not be random."


@dataclass(frozen=True)
class CombinedMeasure(Measure):
    """Its sample has two columns: people's values and the judge's."""

    imported: bool = False
    averaged: bool = True
    """Whether it enters a mean over fields or tasks. Only then does it need the bootstrap's draws."""

    def figures(self, sample: Sample, weights: Floats) -> list[Figure]:
        powered = Powered.of(sample)
        graded = f"People graded {powered.graded} of the judge’s {powered.judged} patients at random and blind"
        notes = [f"{graded}; {FEWEST_GRADED} are needed."]
        if powered.graded >= FEWEST_GRADED:
            notes = [f"{graded}.", *[IMPORTED] * self.imported, *[UNLIKE] * powered.looks_picked]
        used = sample.used & np.isin(sample.patient, powered.patient)
        figures = super().figures(sample, weights if self.averaged else weights[:, :1])
        return [replace(figure, used=used, note=" ".join(notes)) for figure in figures]

    def own_difference(self, first: Sample, second: Sample, weights: Floats) -> Difference:
        powered = paired(first, second)
        estimate = powered.estimate(weights)
        return Difference(estimate, None if estimate.value is None else powered.p, powered.patient)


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
    imported = bool((grades.frame["sheet"][drawn] == "").any())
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


def random_sample(grades: Grades) -> Sequence[Bools]:
    """The grades that may correct a judge, in order of precedence.

    A response is in the sample when the queue brought it to someone who was blind. A senior's blind word on it then
    stands, but does not bring a response into the sample: those that reach a senior are not a random share.
    """
    drawn = grades.independent & ~_ahead_of_the_queue(grades)
    settled = grades.of_source(Grade.Source.ADJUDICATED) & grades.blind & grades.rows_with(drawn)[grades.row]
    return settled, drawn


def _ahead_of_the_queue(grades: Grades) -> Bools:
    """Grades that a model's replies took over from identical ones, on cases that its own grading has not reached.

    Until its other replies there are graded too, they are a sample of only the replies that agree with another.
    """
    inherited = grades.frame["inherited"].to_numpy(bool)
    if not inherited.any():
        return inherited
    human = grades.of_source(Grade.Source.HUMAN)
    order = grades.replies.by_row([question.random_order for question in grades.replies.questions])
    handed, waiting = grades.rows_with(human & ~inherited), grades.counting & ~grades.rows_with(human)
    ahead = np.zeros(len(order), bool)
    for rows in grades.replies.rows_of.values():
        if waiting[rows].any():
            ahead[rows] = order[rows] > order[rows[handed[rows]]].max(initial=order[rows[waiting[rows]]].min())
    return np.asarray(inherited & ahead[grades.row])

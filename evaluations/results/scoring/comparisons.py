"""Paired comparisons of scores: between models under one condition, and between a condition and the clean one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from annotations.reads.references import sources_of
from evaluations.results.scoring.cache import CachedTask
from evaluations.results.scoring.evidence import OUTSTANDING, Entrant, Evidence, Replies
from evaluations.results.scoring.measures import Measure, Source, distinct
from evaluations.results.scoring.plans import panels, plan_task
from evaluations.results.scoring.scores import SCORE, Score, compute_scores
from evaluations.runs.models import CLEAN
from evaluations.stats.comparisons import Difference, compare, compare_means, holm, mean_difference, signed_mean
from evaluations.stats.estimates import Estimate
from evaluations.stats.intervals import Interval, Intervals
from evaluations.stats.resampling import EXACT_UP_TO
from evaluations.stats.samples import Floats, Ints

ALPHA = 0.05
_Pair = tuple[Entrant, Entrant]
# What a field is compared by when it has no part in its task's score.
_OF_OTHER_FIELDS = ("accuracy", "within_tolerance")


@dataclass(frozen=True)
class Comparison:
    first: Entrant
    second: Entrant
    task: str
    source: Source
    difference: float | None
    interval: Interval | None
    cases: int
    p: float | None
    p_holm: float | None = None
    field: str = ""
    """Blank but for the exploratory comparisons of one field."""
    metric: str = SCORE
    interim: bool = False
    """Whether either model has replies or grades still to come."""

    @property
    def is_significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < ALPHA

    def led_by(self, entrant: Entrant) -> Self:
        if self.first == entrant:
            return self
        difference = None if self.difference is None else -self.difference
        interval = self.interval and replace(self.interval, low=-self.interval.high, high=-self.interval.low)
        return replace(self, first=entrant, second=self.first, difference=difference, interval=interval)


class _Paired(NamedTuple):
    difference: Difference
    cases: Ints
    fewest_patients: int
    interim: bool


class _Differences(NamedTuple):
    """The differences in one figure, for each pair of models that both have it."""

    task: str
    source: Source
    pairs: dict[_Pair, _Paired]
    has_values: bool = True
    field: str = ""
    metric: str = SCORE


def compute_comparisons(evidence: Evidence) -> list[Comparison]:
    """Overall and then task by task. Holm's correction spans the pairs of one figure and pair of conditions."""
    figures = [figure for replies in evidence.tasks for figure in replies.cached(_compare_task, evidence)]
    population, overall = sum(evidence.strata), []
    for source, members in panels([each for each in figures if each.has_values and not each.field]).items():
        pairs = {}
        for pair in members[0].pairs:
            parts = [member.pairs[pair] for member in members if pair in member.pairs]
            if len(parts) == len(members):
                undefined = [part for part in parts if part.difference.estimate.value is None]
                pairs[pair] = _mean(undefined or parts, population)
        overall.append(_Differences("", source, pairs))
    return [comparison for figure in overall + figures for comparison in _finish(figure)]


def _compare_task(evidence: Evidence, replies: Replies) -> list[_Differences]:
    plan, population = plan_task(evidence, replies), sum(evidence.strata)
    figures, of_fields = [], []
    for primary in plan.primaries:
        fields = [_Field(replies, measure, primary.metric, evidence.weights) for measure in primary.measures]
        scored = sorted({entrant for field in fields for entrant in field.scored})
        pairs = {pair: _mean([field.paired(pair) for field in fields], population) for pair in _pairs(scored)}
        pairs = {pair: each._replace(difference=each.difference.times(primary.factor)) for pair, each in pairs.items()}
        figures.append(_Differences(replies.task.slug, primary.source, pairs, bool(scored)))
        of_fields += fields
    leading = {field.measure.field for field in of_fields}
    for measure in plan.measures:
        if measure.field not in leading and measure.metrics[0] in _OF_OTHER_FIELDS:
            of_fields.append(_Field(replies, measure, measure.metrics[0], evidence.weights))
    return figures + [field.differences() for field in of_fields if len(replies.task.field_list) > 1]


class _Field:
    """One figure of one field. A model's draws serve every pair in which it has the same items."""

    def __init__(self, replies: Replies, measure: Measure, metric: str, weights: Floats) -> None:
        self.replies, self.measure, self.metric, self.weights = replies, measure, metric, weights
        self._drawn: dict[bytes, Floats] = {}
        self._signed: dict[bytes, Floats] = {}
        self._paired: dict[_Pair, _Paired] = {}
        self._used = {entrant: rows[measure.sample.used[rows]] for entrant, rows in replies.rows_of.items()}
        self._waiting = {e for e, rows in replies.rows_of.items() if np.isin(measure.status[rows], OUTSTANDING).any()}
        self.scored = sorted(entrant for entrant, rows in self._used.items() if not np.isnan(self._draws(rows)[0]))

    def differences(self) -> _Differences:
        pairs = {pair: self.paired(pair) for pair in _pairs(self.scored)}
        return _Differences(
            self.replies.task.slug, self.measure.source, pairs, True, self.measure.field.slug, self.metric
        )

    def paired(self, pair: _Pair) -> _Paired:
        if pair not in self._paired:
            item, (a, b) = self.replies.item, (self._used[entrant] for entrant in pair)
            a, b = a[np.isin(item[a], item[b])], b[np.isin(item[b], item[a])]
            difference, interim = self._difference(a, b), not self._waiting.isdisjoint(pair)
            self._paired[pair] = _Paired(difference, np.unique(self.replies.case[a]), len(difference.patients), interim)
        return self._paired[pair]

    def _difference(self, a: Ints, b: Ints) -> Difference:
        first, second = self.measure.sample[a], self.measure.sample[b]
        if difference := self.measure.own_difference(first, second, self.weights):
            return replace(difference, estimate=difference.estimate.settled())
        if self.measure.is_mean and len(patients := np.unique(first.patient)) > EXACT_UP_TO:
            drawn = Estimate(self._draws(a) - self._draws(b))
            return compare_means(self._signed_mean(a), self._signed_mean(b), drawn, patients)
        score = partial(self.measure.headline, self.metric)
        ours, theirs = first.counted.any(axis=0), second.counted.any(axis=0)
        if self.measure.labels and (ours != theirs).any():
            # Means over different labels cannot be subtracted.
            first, second = (replace(s, given=np.where(ours & theirs, s.given, np.nan)) for s in (first, second))
            draws = score(first, self.weights).draws - score(second, self.weights).draws
        else:
            draws = self._draws(a) - self._draws(b)
        return compare(score, first, second, Estimate(draws), len(self.weights))

    def _draws(self, rows: Ints) -> Floats:
        if (key := rows.tobytes()) not in self._drawn:
            self._drawn[key] = self.measure.headline(self.metric, self.measure.sample[rows], self.weights).draws
        return self._drawn[key]

    def _signed_mean(self, rows: Ints) -> Floats:
        if (key := rows.tobytes()) not in self._signed:
            self._signed[key] = signed_mean(self.measure.sample[rows], len(self.weights))
        return self._signed[key]


def _pairs(entrants: Sequence[Entrant]) -> Iterator[_Pair]:
    for first, second in combinations(entrants, 2):
        if first.condition == second.condition or (first.model == second.model and second.condition == CLEAN):
            yield first, second
        elif first.model == second.model and first.condition == CLEAN:
            yield second, first


def _mean(parts: Sequence[_Paired], population: int) -> _Paired:
    return _Paired(
        mean_difference([part.difference for part in parts], population),
        np.flatnonzero(np.bincount(np.concatenate([part.cases for part in parts]))),
        min((part.fewest_patients for part in parts if part.fewest_patients), default=0),
        any(part.interim for part in parts),
    )


def _finish(figure: _Differences) -> Iterator[Comparison]:
    families = defaultdict(list)
    for (first, second), (difference, cases, patients, interim) in figure.pairs.items():
        value, interval = difference.estimate.value, difference.estimate.interval(Intervals.CLUSTERED, patients)
        found = Comparison(first, second, figure.task, figure.source, value, interval, distinct(cases), difference.p)
        named = replace(found, field=figure.field, metric=figure.metric, interim=interim)
        families[first.condition, second.condition].append(named)
    for family in families.values():
        adjusted = iter(holm([comparison.p for comparison in family if comparison.p is not None]))
        yield from (each if each.p is None else replace(each, p_holm=next(adjusted)) for each in family)


@dataclass(frozen=True)
class Results:
    tasks: list[CachedTask]
    """Those that some model was asked."""
    scores: list[Score]
    comparisons: list[Comparison]
    has_references: bool
    reference_sources: dict[str, int]
    """How many of the whole study's references came about in each way."""


def compute_results(evidence: Evidence) -> Results:
    return Results(
        [replies.task for replies in evidence.tasks],
        compute_scores(evidence),
        compute_comparisons(evidence),
        any(question.is_referenced for replies in evidence.all_tasks for question in replies.items.values()),
        sources_of(evidence.study),
    )

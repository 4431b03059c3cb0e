"""Paired comparisons of scores: between models under one condition, and between a condition and the clean one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice

import numpy as np

from evaluations.results.coverage import distinct
from evaluations.results.evidence import Entrant, Evidence
from evaluations.results.measures import Measure, Source
from evaluations.results.plans import Primary, panels, plan_tasks
from evaluations.runs.models import CLEAN
from evaluations.stats.comparisons import compare, holm
from evaluations.stats.estimates import Estimate, average
from evaluations.stats.intervals import Interval, Intervals
from evaluations.stats.resampling import bootstrap_weights
from evaluations.stats.samples import Floats, Ints, Sample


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
    metric: str = "score"


def compute_comparisons(evidence: Evidence) -> list[Comparison]:
    """Overall and then task by task. Holm's correction spans the pairs of one task, source and pair of conditions."""
    weights = bootstrap_weights(evidence.questions.strata if evidence.tasks else [])
    primaries = [primary for plan in plan_tasks(evidence) for primary in plan.primaries]
    scored = {primary: _entrants_with_a_score(primary, weights[:, :1]) for primary in primaries}
    groups = [("", source, members) for source, members in panels([p for p in primaries if scored[p]]).items()]
    groups += [(primary.task.slug, primary.source, [primary]) for primary in primaries]
    comparisons = []
    for task, source, members in groups:
        families = defaultdict(list)
        for first, second in _pairs(sorted(set.intersection(*(scored[primary] for primary in members)))):
            comparison = _compare(first, second, task, source, members, weights)
            families[first.condition, second.condition].append(comparison)
        for family in families.values():
            adjusted = iter(holm([comparison.p for comparison in family if comparison.p is not None]))
            comparisons += [each if each.p is None else replace(each, p_holm=next(adjusted)) for each in family]
    return comparisons


def _entrants_with_a_score(primary: Primary, weights: Floats) -> set[Entrant]:
    return {
        entrant
        for entrant, rows in primary.replies.rows_of.items()
        if _score([primary], [measure.sample[rows] for measure in primary.measures], weights).value is not None
    }


def _pairs(entrants: Sequence[Entrant]) -> Iterator[tuple[Entrant, Entrant]]:
    for first, second in combinations(entrants, 2):
        if first.condition == second.condition or (first.model == second.model and second.condition == CLEAN):
            yield first, second
        elif first.model == second.model and first.condition == CLEAN:
            yield second, first


def _compare(
    first: Entrant, second: Entrant, task: str, source: Source, members: list[Primary], weights: Floats
) -> Comparison:
    ours, theirs, cases = [], [], []
    for primary in members:
        for measure in primary.measures:
            a, b = _on_shared_items(measure, primary.replies.rows_of[first], primary.replies.rows_of[second])
            ours.append(measure.sample[a])
            theirs.append(measure.sample[b])
            cases.append(primary.replies.case[a])
    difference = compare(partial(_score, members), ours, theirs, weights)
    patients = min((distinct(sample.patient) for sample in ours if len(sample.patient)), default=0)
    interval = difference.estimate.interval(Intervals.CLUSTERED, patients)
    return Comparison(first, second, task, source, difference.estimate.value, interval, distinct(*cases), difference.p)


def _on_shared_items(measure: Measure, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    item, used = measure.sample.item, measure.sample.used
    first, second = first[used[first]], second[used[second]]
    return first[np.isin(item[first], item[second])], second[np.isin(item[second], item[first])]


def _score(members: Sequence[Primary], samples: Sequence[Sample], weights: Floats) -> Estimate:
    """The mean of the tasks' scores, given a sample for each of their measures in turn. Undefined if one is."""
    remaining = iter(samples)
    tasks = []
    for primary in members:
        fields = [
            figure.estimate
            for measure, sample in zip(primary.measures, islice(remaining, len(primary.measures)), strict=True)
            for figure in measure.figures(sample, weights)
            if figure.metric == primary.metric and not figure.label
        ]
        tasks.append(average(fields).times(primary.factor))
    return average(tasks if all(task.value is not None for task in tasks) else [])

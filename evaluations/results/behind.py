"""The responses behind a score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evaluations.results.evidence import Evidence, Status
from evaluations.results.measures import ALL_LABELS, MAJORITY_VOTE, Measure, Source
from evaluations.results.plans import Plan, plan_task
from evaluations.results.scores import ITEM_WEIGHTED, SCORE, Key

_CELLS = {(1, 1): "TP", (1, 0): "FP", (0, 1): "FN", (0, 0): "TN"}
_IN_DENOMINATOR = {"sensitivity": "TP FN", "specificity": "TN FP", "ppv": "TP FP", "npv": "TN FN"}


class Contribution(NamedTuple):
    """One field of one response."""

    response: int | None
    """None where the model was not asked."""
    item: int
    case: int
    repeat: int
    task: str
    field: str
    metric: str
    """What `value` is a value of. Behind a score, that is the task's primary metric."""
    status: Status
    counted: bool
    value: float | None
    """The response's own figure, or for one label's AUROC its probability. None if the metric has no such thing."""
    cell: str
    """For one label: TP, FP, FN or TN."""


def behind(evidence: Evidence, key: Key) -> list[Contribution]:
    """Task by task and field by field, in the order of case ids. What was left out is listed too."""
    found: list[Contribution] = []
    for replies in evidence.tasks:
        task = replies.task
        within = key.task == task.slug if key.task else key.dimension in ("", task.dimension)
        if within and key.entrant in replies.runs:
            plan = plan_task(evidence, replies)
            for metric, measure in _measures(plan, key):
                found += _contributions(plan, measure, metric, key)
    return found


def _measures(plan: Plan, key: Key) -> list[tuple[str, Measure]]:
    if key.metric in (SCORE, ITEM_WEIGHTED):
        primaries = [primary for primary in plan.primaries if primary.source in (Source.REFERENCE, key.source)]
        return [(primary.metric, measure) for primary in primaries for measure in primary.measures]
    return [
        (key.metric, measure)
        for measure in plan.measures
        if key.metric.removesuffix(ALL_LABELS) in measure.metrics
        and measure.source == key.source
        and key.field in ("", measure.field.slug)
    ]


def _contributions(plan: Plan, measure: Measure, metric: str, key: Key) -> Iterator[Contribution]:
    replies, rows = plan.replies, plan.replies.rows_of[key.entrant]
    sample, cells = measure.sample[rows], [""] * len(rows)
    counted, values = sample.used, np.full(len(rows), np.nan)
    if key.label:
        if not measure.labels or key.label not in measure.labels.names:
            return
        column = measure.labels.names.index(key.label)
        given, truth, counted = sample.given[:, column], sample.truth[:, column], sample.counted[:, column]
        if "auroc" in measure.metrics:
            values = given
        elif measure.needs_reference:
            cells = [_CELLS.get(pair, "") for pair in zip(given.tolist(), truth.tolist(), strict=True)]
            values = np.where(counted, given == truth, np.nan)
            if kinds := _IN_DENOMINATOR.get(metric.removesuffix(MAJORITY_VOTE)):
                counted = np.isin(cells, kinds.split())
    elif measure.source == Source.COMBINED:
        human, judge = sample.given.T
        values = np.where(np.isnan(human), judge, human)
    elif measure.needs_reference and not measure.labels:
        values = np.fmax.reduce(sample.given, axis=1)
    for row, enters, value, cell in zip(rows.tolist(), counted.tolist(), values.tolist(), cells, strict=True):
        reply, status = replies.rows[row], Status(measure.status[row])
        place = reply.pk, reply.question.pk, reply.question.case_pk, reply.repeat, replies.task.slug
        yield Contribution(*place, measure.field.slug, metric, status, enters, None if value != value else value, cell)

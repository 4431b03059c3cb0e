"""Measures of how well a model agrees with itself over repeats. They need no reference."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.results.coding import indicators, positions, vocabulary
from evaluations.results.evidence import ATTEMPTS, NON_ANSWERS, Replies, Status
from evaluations.results.measures import Labels, Measure
from evaluations.stats.agreement import one_way_icc, panel_kappas
from evaluations.stats.samples import Bools


def consistency_measures(replies: Replies, field: Field, min_support: int) -> Iterator[Measure]:
    if field.is_text or replies.repeat.max() == 1:
        return
    status = replies.statuses(field)
    questions = [reply.question for reply in replies.rows]
    values = [reply.values.get(field.slug) for reply in replies.rows]
    if field.kind == Kind.NUMBER:
        numbers = np.where(_repeated(replies, status == Status.ANSWERED), np.array(values, float), np.nan)
        yield Measure(
            field,
            ("icc", "within_case_sd"),
            one_way_icc,
            replies.sample(numbers),
            status,
            always=False,
            needs_reference=False,
        )
        return

    names = None
    if field.kind == Kind.CHOICE:
        codes, offered = positions(field, questions, values)
    elif names := vocabulary(field, questions):
        codes, offered = indicators(field, names, questions, values), 2
    else:
        return
    # All kinds of non-answer are one more category, for the labels that the item offers.
    silent = np.isin(status, NON_ANSWERS)
    codes[silent] = codes[silent] * 0 + offered if names else offered
    codes[~_repeated(replies, np.isin(status, ATTEMPTS))] = np.nan
    labels = Labels.of(names, replies.case, codes, min_support) if names else None
    metrics, formula = ("raw_agreement", "fleiss_kappa", "gwet_ac1"), partial(panel_kappas, offered)
    yield Measure(
        field, metrics, formula, replies.sample(codes), status, labels=labels, always=False, needs_reference=False
    )


def _repeated(replies: Replies, usable: Bools) -> Bools:
    """The usable replies to items that have another from the same model."""
    repeated = np.zeros_like(usable)
    for rows in replies.rows_of.values():
        kept = rows[usable[rows]]
        repeated[kept] = np.bincount(replies.item[kept])[replies.item[kept]] > 1
    return repeated

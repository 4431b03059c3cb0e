"""Measures of choices, labels and numbers against the reference."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.results.coding import as_set, indicators, vocabulary
from evaluations.results.evidence import ATTEMPTS, NON_ANSWERS, Replies, Status
from evaluations.results.measures import Labels, Measure
from evaluations.results.questions import Question
from evaluations.stats import means
from evaluations.stats.classification import classification
from evaluations.stats.ranking import ranking
from evaluations.stats.samples import Bools, Floats, Ints

_BY_LABEL = ("sensitivity", "specificity", "ppv", "npv", "balanced_accuracy", "f1", "weighted_f1")
_AREAS = ("auroc", "auprc")
# Keeps 0.4 - 0.1 within a tolerance of 0.3.
_FLOAT_SLACK = 1e-9


def answer_rate(replies: Replies, field: Field) -> Measure:
    status = replies.statuses_against_reference(field)
    return _rate("answer_rate", replies, field, status, status == Status.ANSWERED)


def number_measures(replies: Replies, field: Field) -> Iterator[Measure]:
    status = replies.statuses_against_reference(field)
    pairs = [(reply.values.get(field.slug), reply.question.truth.get(field.slug)) for reply in replies.rows]
    given, truth = np.array(pairs, float).T
    errors = np.where(status == Status.ANSWERED, np.abs(given - truth), np.nan)
    yield _rate("within_tolerance", replies, field, status, errors <= field.tolerance + _FLOAT_SLACK)
    yield Measure(field, ("mae",), partial(means.mean_error, "mae"), replies.sample(errors), status)

    repeated = np.zeros(len(errors), bool)
    for rows in replies.rows_of.values():
        repeated[rows] = len(np.unique(replies.repeat[rows])) > 1
    in_repeat = replies.repeat[:, np.newaxis] == np.unique(replies.repeat)
    by_repeat = replies.sample(np.where(in_repeat & repeated[:, np.newaxis], errors[:, np.newaxis], np.nan))
    yield Measure(field, ("run_mae_sd",), partial(means.spread_of_means, "run_mae_sd"), by_repeat, status, always=False)


def option_measures(replies: Replies, field: Field, min_support: int) -> Iterator[Measure]:
    questions = [reply.question for reply in replies.rows]
    status = replies.statuses_against_reference(field)
    status[[_is_wholly_unknown(field, question) for question in questions]] = Status.NO_REFERENCE
    attempted, answered = np.isin(status, ATTEMPTS), status == Status.ANSWERED
    given = [reply.values[field.slug] if ok else None for reply, ok in zip(replies.rows, answered, strict=True)]
    matches = [_matches(field, question, as_set(value)) for question, value in zip(questions, given, strict=True)]
    yield _rate("accuracy", replies, field, status, answered & np.array(matches))
    yield _rate("majority_baseline", replies, field, status, _majority_matches(replies, field, attempted))

    if not (names := vocabulary(field, questions)):
        return
    truth = indicators(field, names, questions, [question.truth.get(field.slug) for question in questions])
    truth[~attempted] = np.nan
    for row, question in zip(truth, questions, strict=True):
        if unknown := question.unscored(field):
            row[np.isin(names, list(unknown))] = np.nan
    labels = Labels.of(names, replies.case, truth, min_support)
    metrics = (*_BY_LABEL, "hamming_loss") if field.kind == Kind.LABELS else _BY_LABEL
    said = np.nan_to_num(indicators(field, names, questions, given))
    yield Measure(field, metrics, classification, replies.sample(said, truth), status, labels=labels)
    leads = field.task.primary_metric in _AREAS
    if leads or any(reply.probabilities.get(field.slug) for reply in replies.rows):
        sample = replies.sample(_probabilities(replies, field, names, status), truth)
        yield Measure(field, _AREAS, ranking, sample, status, labels=labels, always=leads)


def _rate(metric: str, replies: Replies, field: Field, status: Ints, hits: Bools) -> Measure:
    """The share of hits among all attempts, so that a non-answer counts against the model."""
    sample = replies.sample(np.where(np.isin(status, ATTEMPTS), hits, np.nan))
    return Measure(field, (metric,), partial(means.rate, metric), sample, status)


def _is_wholly_unknown(field: Field, question: Question) -> bool:
    return bool(unscored := question.unscored(field)) and set(question.options(field)) <= unscored


def _matches(field: Field, question: Question, chosen: frozenset[str]) -> bool:
    return (chosen ^ as_set(question.truth.get(field.slug))).issubset(question.unscored(field))


def _majority_matches(replies: Replies, field: Field, attempted: Bools) -> Bools:
    """Where it would be right always to give the commonest reference of the items on which that model is scored.

    As for the built-in baseline, an item that does not offer that answer gets its first option.
    """
    matches = np.zeros(len(attempted), bool)
    for rows in replies.rows_of.values():
        scored = {row: replies.rows[row].question for row in rows[attempted[rows]]}
        truths = {question.number: as_set(question.truth[field.slug]) for question in scored.values()}
        counts = Counter(truths.values())
        commonest = min(counts, key=lambda labels: (-counts[labels], sorted(labels)), default=frozenset())
        for row, question in scored.items():
            options = question.options(field)
            matches[row] = _matches(field, question, commonest if commonest.issubset(options) else as_set(options[:1]))
    return matches


def _probabilities(replies: Replies, field: Field, names: list[str], status: Ints) -> Floats:
    """From a model that gives probabilities for a label, a non-answer is a probability of 0."""
    stated = [reply.probabilities.get(field.slug, {}) for reply in replies.rows]
    cells = np.array([[by_label.get(name) for name in names] for by_label in stated], float)
    for rows in replies.rows_of.values():
        cells[np.ix_(rows[np.isin(status[rows], NON_ANSWERS)], ~np.isnan(cells[rows]).all(axis=0))] = 0
    return cells

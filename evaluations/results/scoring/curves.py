"""What lies under the scores of choices and labels: confusion matrices, and ROC and precision-recall curves."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.results.scoring.cache import Pairs
from evaluations.results.scoring.closed import option_measures
from evaluations.results.scoring.evidence import Entrant, Evidence, Replies, Status
from evaluations.results.scoring.measures import Measure
from evaluations.stats.ranking import curve_points

NO_ANSWER = ""


@dataclass(frozen=True)
class Confusion:
    """Counts of responses, so each repeat counts."""

    entrant: Entrant
    options: list[str]
    cells: Pairs[tuple[str, str], int]
    """For a choice: by reference and answer, which may be `NO_ANSWER`. A cell with no response is absent."""
    labels: dict[str, tuple[int, int, int, int]]
    """For each label or option against the rest: TP, FP, FN and TN."""


@dataclass(frozen=True)
class Curve:
    entrant: Entrant
    label: str
    roc: list[tuple[float, float]]
    """False-positive rate and sensitivity, from (0, 0) to (1, 1), to be joined by straight lines."""
    precision_recall: list[tuple[float, float]]
    """Recall and precision, from a recall of 0. Each precision holds from the recall before it up to its own."""
    prevalence: float


def choices(replies: Replies, field: Field) -> list[tuple[str, str]]:
    """Each reply's place in a confusion matrix: its reference and its answer. Empty unless the field is a choice."""
    if field.kind != Kind.CHOICE:
        return []
    rows = zip(replies.question_at, replies.values(field), replies.statuses(field) == Status.ANSWERED, strict=True)
    return [(asked.truth.get(field.slug, ""), given if answered else NO_ANSWER) for asked, given, answered in rows]


def confusions(evidence: Evidence, task: str, field: str) -> list[Confusion]:
    """One for each model that attempted the field."""
    found = []
    for replies, measure, names in _measures_of(evidence, task, field, "sensitivity"):
        chosen = choices(replies, measure.field)
        for entrant, rows in replies.rows_of.items():
            sample = measure.sample[rows]
            said, denied, true = sample.given == 1, sample.given == 0, sample.truth == 1
            kinds = np.stack([said & true, said & ~true, denied & true, denied & ~true]).sum(axis=1).T.tolist()
            cells = Counter(chosen[row] for row in rows[sample.used].tolist() if chosen)
            if sample.used.any():
                found.append(Confusion(entrant, names, dict(cells), dict(zip(names, map(tuple, kinds), strict=True))))
    return found


def curves(evidence: Evidence, task: str, field: str, label: str = "") -> list[Curve]:
    """For each model with probabilities, and for this label or else each one that has cases with and without it."""
    found = []
    for replies, measure, names in _measures_of(evidence, task, field, "auroc"):
        for entrant, rows in replies.rows_of.items():
            sample = measure.sample[rows]
            for column, name in enumerate(names):
                if label in ("", name) and (points := curve_points(sample, column)):
                    found.append(Curve(entrant, name, *points))
    return found


def _measures_of(
    evidence: Evidence, task: str, field: str, metric: str
) -> Iterator[tuple[Replies, Measure, list[str]]]:
    for replies in evidence.tasks:
        asked: Field | None = next((each for each in replies.task.field_list if each.slug == field), None)
        if replies.task.slug == task and asked and asked.has_options:
            for measure in option_measures(replies, asked, evidence.study.min_support):
                if metric in measure.metrics and measure.labels:
                    yield replies, measure, list(measure.labels.names)

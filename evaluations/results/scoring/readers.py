"""Readers' blind answers, scored against the reference just as the models' are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from math import nan

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.grading.reader_reports import had_a_hand
from evaluations.results.scoring.agreement import blind_reads
from evaluations.results.scoring.cache import CachedField
from evaluations.results.scoring.closed import number_measures, option_measures
from evaluations.results.scoring.evidence import Entrant, Evidence, Replies, Status
from evaluations.results.scoring.measures import ALL_LABELS, distinct
from evaluations.stats.intervals import Interval, Intervals

METRICS = ("accuracy", "f1", "sensitivity", "specificity", "mae", "within_tolerance")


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
            sample = measure.sample[rows]
            for figure in measure.figures(sample, evidence.weights) if sample.used.any() else ():
                if figure.metric.removesuffix(ALL_LABELS) in METRICS:
                    estimate, used = figure.estimate, rows[figure.used]
                    interval = estimate.interval(Intervals.CLUSTERED, distinct(replies.patient[used]))
                    found = estimate.value, interval, distinct(replies.case[used]), helped.get(entrant, 0)
                    undefined = "Undefined: no case enters its denominator." if estimate.value is None else ""
                    yield ReaderScore(field, entrant, figure.label, figure.metric, *found, figure.note or undefined)

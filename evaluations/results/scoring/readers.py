"""Readers' blind answers, scored against the reference just as the models' are."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from annotations.studies.definitions import Kind
from annotations.studies.models import Field
from evaluations.grading.reader_reports import had_a_hand
from evaluations.results.scoring.agreement import blind_reads
from evaluations.results.scoring.closed import number_measures, option_measures
from evaluations.results.scoring.coverage import distinct
from evaluations.results.scoring.evidence import Entrant, Evidence, Replies, Reply, Status
from evaluations.results.scoring.measures import ALL_LABELS
from evaluations.stats.intervals import Interval, Intervals

METRICS = ("accuracy", "f1", "sensitivity", "specificity", "mae", "within_tolerance")


@dataclass(frozen=True)
class Attainment:
    field: Field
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


def score_readers(evidence: Evidence) -> list[Attainment]:
    """In the tasks that readers have read, with the models beside them so that all share one set of labels."""
    read: dict[int, list[Reply]] = defaultdict(list)
    helped: set[tuple[int, Entrant, int]] = set()
    fields = {task.pk: [field.slug for field in task.field_list] for task in evidence.questions.tasks}
    reads = blind_reads(evidence.study).annotate(helped=had_a_hand())
    # Labels that one reader was not offered make the question theirs alone, so it needs a number of its own.
    spare = count(max((question.number for question in evidence.questions.by_item.values()), default=0) + 1)
    for item, name, values, unknown, hand in reads.values_list("item", "reader__name", "values", "unknown", "helped"):
        if (question := evidence.questions.by_item.get(item)) and question.truth:
            if unknown:
                unknown = {slug: [*labels, *question.unknown.get(slug, ())] for slug, labels in unknown.items()}
                question = replace(question, unknown=question.unknown | unknown, number=next(spare))
            reader, missing = Entrant(name, ""), [slug for slug in fields[question.task] if slug not in values]
            read[question.task].append(Reply(reader, question, 1, Status.ANSWERED, values, missing=missing))
            if hand:
                helped.add((question.task, reader, question.case))
    cases = Counter((task, reader) for task, reader, _ in helped)
    answered = {replies.task.pk: replies.rows for replies in evidence.tasks}
    found = []
    for task in evidence.questions.tasks:
        if rows := sorted(read[task.pk], key=lambda reply: (reply.entrant, reply.question.number)):
            replies = Replies(task, rows + answered.get(task.pk, []), {})
            for field in task.field_list:
                found += [
                    replace(each, helped=cases[task.pk, each.entrant])
                    for each in _attainments(replies, field, evidence)
                ]
    return found


def _attainments(replies: Replies, field: Field, evidence: Evidence) -> Iterator[Attainment]:
    if field.is_text:
        return
    numeric = field.kind == Kind.NUMBER
    for measure in (
        number_measures(replies, field) if numeric else option_measures(replies, field, evidence.min_support)
    ):
        if not set(measure.metrics) & set(METRICS):
            continue
        for entrant, rows in replies.rows_of.items():
            sample = measure.sample[rows]
            for figure in measure.figures(sample, evidence.weights) if sample.used.any() else ():
                if figure.metric.removesuffix(ALL_LABELS) in METRICS:
                    estimate, used = figure.estimate, rows[figure.used]
                    interval = estimate.interval(Intervals.CLUSTERED, distinct(replies.patient[used]))
                    found = estimate.value, interval, distinct(replies.case[used])
                    undefined = "Undefined: no case enters its denominator." if estimate.value is None else ""
                    yield Attainment(field, entrant, figure.label, figure.metric, *found, 0, figure.note or undefined)

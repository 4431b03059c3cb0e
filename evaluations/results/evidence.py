"""Everything that scores are made from, read from the database in a fixed number of queries."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from numpy.typing import ArrayLike

from annotations.studies.models import Field, Study, Task
from evaluations.grading.models import Grade, Sheet, Verdict
from evaluations.grading.models.judging import Judge
from evaluations.grading.selection import quotas_of
from evaluations.results.questions import Question, Questions, load_questions
from evaluations.results.scope import EVERYTHING, Scope
from evaluations.runs.models import Response, ResponseQuerySet, Run
from evaluations.stats.resampling import bootstrap_weights
from evaluations.stats.samples import Floats, Ints, Sample


class Status(IntEnum):
    """What became of one field of a response. Over several fields, the response has the highest of theirs."""

    NO_REFERENCE = 0
    NOT_CHOSEN = 1
    ANSWERED = 2
    UNPARSED = 3
    REFUSED = 4
    EMPTY = 5
    CUT_OFF = 6
    UNGRADED = 7
    MISSING = 8
    FAILED = 9
    PENDING = 10
    WITHHELD = 11
    NOT_ASKED = 12


NON_ANSWERS = (Status.UNPARSED, Status.REFUSED, Status.EMPTY, Status.CUT_OFF)
ATTEMPTS = (Status.ANSWERED, *NON_ANSWERS)
OUTSTANDING = (Status.UNGRADED, Status.MISSING, Status.FAILED, Status.PENDING, Status.WITHHELD, Status.NOT_ASKED)


class Entrant(NamedTuple):
    """A model under a condition."""

    model: str
    condition: str


class Grading(NamedTuple):
    field: int
    grader: str
    source: str
    blind: bool
    marks: dict[str, float]
    harm: bool | None
    verdicts: dict[int, str]
    sheet: UUID | None = None
    rank: int | None = None
    inherited: bool = False
    """Whether it was copied from an identical reply that was on the sheet."""


@dataclass
class Reply:
    """A counting response, or the place of one where a run left out an item that has a reference."""

    entrant: Entrant
    question: Question
    repeat: int = 1
    status: Status = Status.NOT_ASKED
    values: dict[str, Any] = field(default_factory=dict)
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    gradings: list[Grading] = field(default_factory=list)
    chosen: bool = True
    """False in a run or repeat that the lead has left out of grading."""
    pk: int | None = None
    """The response's id."""

    def status_of(self, slug: str) -> Status:
        if self.status not in (Status.ANSWERED, Status.UNPARSED):
            return self.status
        if slug in self.values:
            return Status.ANSWERED
        return Status.MISSING if slug in self.missing else Status.UNPARSED


@dataclass(frozen=True)
class Replies:
    """All models' replies to one task. Every array has a row for each."""

    task: Task
    rows: list[Reply]
    runs: dict[Entrant, int]

    @cached_property
    def item(self) -> Ints:
        return np.array([reply.question.number for reply in self.rows], np.intp)

    @cached_property
    def case(self) -> Ints:
        return np.array([reply.question.case for reply in self.rows], np.intp)

    @cached_property
    def patient(self) -> Ints:
        return np.array([reply.question.patient for reply in self.rows], np.intp)

    @cached_property
    def repeat(self) -> Ints:
        return np.array([reply.repeat for reply in self.rows], np.intp)

    @cached_property
    def rows_of(self) -> dict[Entrant, Ints]:
        rows = defaultdict(list)
        for n, reply in enumerate(self.rows):
            rows[reply.entrant].append(n)
        return {entrant: np.array(numbers, np.intp) for entrant, numbers in rows.items()}

    def statuses(self, asked: Field) -> Ints:
        return np.fromiter((reply.status_of(asked.slug) for reply in self.rows), np.intp)

    def statuses_against_reference(self, asked: Field) -> Ints:
        referenced = [reply.question.has_reference(asked) for reply in self.rows]
        return np.where(referenced, self.statuses(asked), Status.NO_REFERENCE)

    def sample(self, given: ArrayLike, truth: ArrayLike = 0) -> Sample:
        return Sample.of(self.item, self.patient, given, truth)


@dataclass(frozen=True)
class Evidence:
    tasks: list[Replies]
    """Only the tasks that some model was asked."""
    questions: Questions
    min_support: int
    recall_weight: float
    study: Study
    scope: Scope

    @cached_property
    def weights(self) -> Floats:
        """The bootstrap's draws of patients, which all figures share."""
        return bootstrap_weights(self.questions.strata)


def load_evidence(study: Study, scope: Scope = EVERYTHING) -> Evidence:
    """Work goes on meanwhile, so rows that no longer fit what an earlier query read are passed over."""
    counting = Response.objects.counting(study)
    questions = load_questions(study, scope)
    entrants = {
        pk: Entrant(model, condition)
        for pk, model, condition in Run.objects.filter(study=study).values_list("pk", "model__name", "condition")
    }
    gradings, quotas = _gradings(study, counting, scope), quotas_of(study)
    rows: dict[int, list[Reply]] = defaultdict(list)
    runs: dict[int, dict[Entrant, int]] = defaultdict(dict)
    columns = ("pk", "run", "item", "repeat", "status", "values", "probabilities", "missing")
    for pk, run, item, repeat, status, *said in counting.values_list(*columns):
        if question := questions.by_item.get(item):
            reply = Reply(entrants[run], question, repeat, Status[status.upper()], *said)
            points, reply.chosen, reply.pk = question.points, repeat <= quotas.get(run, repeat), pk
            reply.gradings = [g for g in gradings[pk] if all(p.pk in g.verdicts for p in points if p.field == g.field)]
            rows[question.task].append(reply)
            runs[question.task][reply.entrant] = run

    asked = {(reply.entrant, reply.question.number) for replies in rows.values() for reply in replies}
    for question in questions.by_item.values():
        if question.truth or question.points:
            left_out = [entrant for entrant in runs[question.task] if (entrant, question.number) not in asked]
            rows[question.task] += [Reply(entrant, question) for entrant in left_out]
    tasks = [
        Replies(task, sorted(rows[task.pk], key=_place), dict(sorted(runs[task.pk].items())))
        for task in questions.tasks
        if rows[task.pk]
    ]
    return Evidence(tasks, questions, study.min_support, study.recall_weight, study, scope)


def _place(reply: Reply) -> tuple[Entrant, int, int]:
    return reply.entrant, reply.question.number, reply.repeat


def _gradings(study: Study, responses: ResponseQuerySet, scope: Scope) -> dict[int, list[Grading]]:
    standing = Grade.objects.standing().filter(Judge.objects.counted_grades(study), response__in=responses)
    if scope.blind:
        standing = standing.filter(blind=True)
    columns = ("pk", "response", "field", "grader__name", "source", "blind", "marks", "harm", "sheet", "rank")
    grades = list(standing.complete().order_by("pk").values_list(*columns))
    verdicts: dict[int, dict[int, str]] = defaultdict(dict)
    for grade, point, value in Verdict.objects.filter(grade__in=standing).values_list("grade", "key_point", "value"):
        verdicts[grade][point] = value
    gradings = defaultdict(list)
    sheets = Sheet.objects.filter(member__study=study, state=Sheet.State.SUBMITTED).values_list("pk", "columns")
    shown = {sheet: {response for column in columns for response in column} for sheet, columns in sheets}
    for pk, response, field_id, grader, source, blind, marks, harm, sheet, rank in grades:
        rest = verdicts[pk], sheet, rank, sheet in shown and response not in shown[sheet]
        gradings[response].append(Grading(field_id, grader or "", source, blind, marks, harm, *rest))
    return gradings

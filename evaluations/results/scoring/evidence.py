"""Everything that scores are made from, read from the database in a fixed number of queries."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from hashlib import sha256
from itertools import chain, islice
from sys import intern
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from numpy.typing import ArrayLike

from annotations.studies.models import Field, Study, Task
from evaluations.grading.models import Grade, Judge, Sheet, Verdict
from evaluations.grading.selection import quotas_of
from evaluations.results.scoring.fingerprint import Fingerprint
from evaluations.results.scoring.questions import Question, Questions, load_questions
from evaluations.results.scoring.scope import EVERYTHING, Scope
from evaluations.runs.conditions.images import printed_rates
from evaluations.runs.models import Response, ResponseQuerySet, Run
from evaluations.stats.resampling import bootstrap_weights
from evaluations.stats.samples import Bools, Floats, Ints, Sample

_BATCH = 2000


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
_STATUSES = {status.name.lower(): status for status in Status}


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


@dataclass(slots=True)
class Reply:
    """A counting response, or the place of one where a run left out an item that has a reference."""

    entrant: Entrant
    question: Question
    repeat: int = 1
    status: Status = Status.NOT_ASKED
    values: dict[str, Any] = field(default_factory=dict)
    """A text is here only as a digest, which tells whether two are the same."""
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    gradings: list[Grading] = field(default_factory=list)
    chosen: bool = True
    """False in a run or repeat that the lead has left out of grading."""
    pk: int | None = None
    """The response's id."""
    wrong_rate: int | None = None
    """A heart rate that was printed on its image and is not the signal's."""

    def status_of(self, slug: str) -> Status:
        if self.status not in ATTEMPTS:
            return self.status
        if self.status in (Status.ANSWERED, Status.UNPARSED) and slug in self.values:
            return Status.ANSWERED
        if slug in self.missing:
            return Status.MISSING
        return Status.UNPARSED if self.status == Status.ANSWERED else self.status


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

    @cached_property
    def repeated(self) -> Bools:
        """The rows of the models that were asked more than once."""
        found = np.zeros(len(self.rows), bool)
        for rows in self.rows_of.values():
            found[rows] = len(np.unique(self.repeat[rows])) > 1
        return found

    @cached_property
    def questions(self) -> list[Question]:
        """Each item once. What is worked out for these is spread over the rows with `question_index`."""
        return [self.rows[row].question for row in np.unique(self.item, return_index=True)[1].tolist()]

    @cached_property
    def question_index(self) -> Ints:
        return np.unique(self.item, return_inverse=True)[1]

    @cached_property
    def _statuses(self) -> dict[str, Ints]:
        slugs = (asked.slug for asked in self.task.field_list)
        return {slug: np.array([reply.status_of(slug) for reply in self.rows], np.intp) for slug in slugs}

    def statuses(self, asked: Field) -> Ints:
        return self._statuses[asked.slug].copy()

    def statuses_against_reference(self, asked: Field) -> Ints:
        referenced = np.array([question.has_reference(asked) for question in self.questions], bool)
        return np.where(referenced[self.question_index], self.statuses(asked), Status.NO_REFERENCE)

    def sample(self, given: ArrayLike, truth: ArrayLike = 0) -> Sample:
        return Sample.of(self.item, self.patient, given, truth, self.repeat)


@dataclass(frozen=True)
class Evidence:
    tasks: list[Replies]
    """Only the tasks that some model was asked."""
    questions: Questions
    min_support: int
    recall_weight: float
    study: Study
    scope: Scope
    fingerprint: Fingerprint | None = None
    """Known only if nothing changed while this was read."""

    @cached_property
    def plans(self) -> dict[int, Any]:
        """Where `plan_task` keeps what it has worked out."""
        return {}

    @cached_property
    def weights(self) -> Floats:
        """The bootstrap's draws of patients, which all figures share."""
        return bootstrap_weights(self.questions.strata)


def load_evidence(study: Study, scope: Scope = EVERYTHING) -> Evidence:
    """Work goes on meanwhile, so rows that no longer fit what an earlier query read are passed over."""
    counting = Response.objects.counting(study)
    questions = load_questions(study, scope)
    if scope.subgroups:
        counting = counting.filter(item__in=questions.items)
    entrants = {
        pk: Entrant(model, condition)
        for pk, model, condition in Run.objects.filter(study=study).values_list("pk", "model__name", "condition")
    }
    gradings, quotas, wrong_rates = _gradings(study, scope, questions), quotas_of(study), _wrong_rates(study, counting)
    rows: dict[int, list[Reply]] = defaultdict(list)
    runs: dict[int, dict[Entrant, int]] = defaultdict(dict)
    texts = {task.pk: {each.slug for each in task.field_list if each.is_text} for task in questions.tasks}
    columns = ("pk", "run", "item", "repeat", "status", "values", "probabilities", "missing")
    for pk, run, item, repeat, status, *said in _decoded(counting, columns, json_from=5):
        if (question := questions.by_item.get(item)) and run in entrants:
            reply = Reply(entrants[run], question, repeat, _STATUSES[status], *said)
            reply.chosen, reply.pk, reply.wrong_rate = repeat <= quotas.get(run, repeat), pk, wrong_rates.get(pk)
            if pk in gradings:
                points = question.points
                reply.gradings = [
                    g for g in gradings[pk] if all(p.pk in g.verdicts for p in points if p.field == g.field)
                ]
            for slug in texts[question.task] & reply.values.keys():
                reply.values[slug] = sha256(str(reply.values[slug]).strip().encode(errors="replace")).hexdigest()[:24]
            rows[question.task].append(reply)
            runs[question.task][reply.entrant] = run

    for task, replies in rows.items():
        asked: dict[Entrant, set[int]] = {entrant: set() for entrant in runs[task]}
        for reply in replies:
            asked[reply.entrant].add(reply.question.number)
        due = [q for q in questions.by_item.values() if q.task == task and (q.truth or q.points)]
        for entrant, numbers in asked.items():
            replies += [Reply(entrant, question) for question in due if question.number not in numbers]
    tasks = [
        Replies(task, sorted(rows[task.pk], key=_place), dict(sorted(runs[task.pk].items())))
        for task in questions.tasks
        if rows[task.pk]
    ]
    return Evidence(tasks, questions, study.min_support, study.recall_weight, study, scope)


def _place(reply: Reply) -> tuple[Entrant, int, int]:
    return reply.entrant, reply.question.number, reply.repeat


def _wrong_rates(study: Study, responses: ResponseQuerySet) -> dict[int, int]:
    wrong = {image: rate.printed for image, rate in printed_rates(study).items() if rate.printed != rate.measured}
    sent = responses.values_list("pk", "images") if wrong else []
    return {pk: wrong[image] for pk, images in sent for image in images if image in wrong}


def _gradings(study: Study, scope: Scope, questions: Questions) -> dict[int, list[Grading]]:
    standing = Grade.objects.standing().filter(Judge.objects.counted_grades(study), field__task__study=study)
    sheets = Sheet.objects.filter(member__study=study, state=Sheet.State.SUBMITTED)
    if scope.subgroups:
        standing, sheets = standing.filter(response__item__in=questions.items), sheets.filter(item__in=questions.items)
    if scope.blind:
        standing = standing.filter(blind=True)
    columns = ("pk", "response", "field", "grader__name", "source", "blind", "harm", "sheet", "rank", "marks")
    grades = sorted(_decoded(standing, columns, json_from=9))
    verdicts: dict[int, dict[int, str]] = defaultdict(dict)
    given = Verdict.objects.filter(grade__in=standing).values_list("grade", "key_point", "value")
    for grade, point, value in given.iterator(_BATCH):
        verdicts[grade][point] = intern(value)
    gradings = defaultdict(list)
    shown = {sheet: set(chain(*columns)) for sheet, columns in sheets.values_list("pk", "columns")}
    for pk, response, field_id, grader, source, blind, harm, sheet, rank, marks in grades:
        rest = verdicts[pk], sheet, rank, sheet in shown and response not in shown[sheet]
        gradings[response].append(Grading(field_id, intern(grader or ""), intern(source), blind, marks, harm, *rest))
    return gradings


def _decoded(rows: QuerySet[Any], columns: Sequence[str], json_from: int) -> Iterator[tuple[Any, ...]]:
    """Rows whose last columns are JSON. Decoding a batch of them in one call is several times as fast."""
    texts = [Cast(column, TextField()) for column in columns[json_from:]]
    found = rows.values_list(*columns[:json_from], *texts).iterator(_BATCH)
    while batch := list(islice(found, _BATCH)):
        cells = list(zip(*batch, strict=True))
        decoded = [json.loads(f"[{','.join(column)}]") for column in cells[json_from:]]
        yield from zip(*cells[:json_from], *decoded, strict=True)

"""How far grading has come, by run and by person."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import Count, Q

from annotations.studies.models import Member
from evaluations.grading.backlog import Backlog, count_responses
from evaluations.grading.models import Grade, Sheet
from evaluations.grading.selection import quotas_of
from evaluations.runs.models import Response, Run, RunTask


@dataclass(frozen=True)
class Tally:
    """Counts of responses."""

    texts: int
    graded: int
    finished: int
    """Graded as often as they need, and settled if their graders differed."""
    unreferenced: int
    stale: int
    graded_once: int
    disputed: int


@dataclass(frozen=True)
class RunProgress:
    run: Run
    quota: int | None
    texts: int
    graded: int
    silent: int
    """Refused, empty or otherwise without a text, and so in need of no grader."""

    @property
    def repeat_choices(self) -> range:
        return range(1, self.run.repeats)


@dataclass(frozen=True)
class GraderProgress:
    member: Member
    items: int
    responses: int
    settled: int
    median_seconds: float | None
    holding: bool


def gradable_runs(backlog: Backlog) -> list[Run]:
    """The runs that count for a task with a text field."""
    counting = RunTask.objects.counting().filter(task__in=[field.task_id for field in backlog.fields])
    runs = backlog.study.runs.filter(pk__in=counting.values("run"))
    return list(runs.select_related("model", "reader_run").order_by("model__name", "condition", "pk"))


def tally(backlog: Backlog) -> Tally:
    texts = backlog.texts
    total, due = count_responses(texts), [text for text in texts if text.is_due]
    return Tally(
        texts=total,
        graded=total - count_responses(text for text in due if not text.is_graded),
        finished=total - count_responses([*due, *backlog.disputed]),
        unreferenced=count_responses(text for text in due if not text.referenced),
        stale=count_responses(text for text in due if text.is_stale),
        graded_once=count_responses(text for text in due if text.is_graded),
        disputed=count_responses(backlog.disputed),
    )


def by_run(backlog: Backlog) -> list[RunProgress]:
    asked = backlog.responses.filter(item__task__in=[field.task_id for field in backlog.fields])
    replied = Counter(asked.exclude(status__in=Response.MISSING).values_list("run", flat=True))
    texts = Counter({text.response: text.run for text in backlog.texts}.values())
    ungraded = Counter({text.response: text.run for text in backlog.texts if not text.is_graded}.values())
    quotas, graded, silent = quotas_of(backlog.study), texts - ungraded, replied - texts
    return [
        RunProgress(run, quotas.get(run.pk), texts[run.pk], graded[run.pk], silent[run.pk])
        for run in gradable_runs(backlog)
    ]


def by_grader(backlog: Backlog) -> list[GraderProgress]:
    """Those who can grade, and those who have graded or settled anything, in the browser or in an import."""
    study = backlog.study
    grades = Grade.objects.standing().by_people().filter(grader__study=study).values_list("grader")
    human, settled = Q(source=Grade.Source.HUMAN), Q(source=Grade.Source.ADJUDICATED)
    tallies = {
        grader: counts
        for grader, *counts in grades.annotate(
            n_items=Count("response__item", distinct=True, filter=human),
            n_responses=Count("response", distinct=True, filter=human),
            n_settled=Count("response", distinct=True, filter=settled),
        )
    }
    sheets = Sheet.objects.filter(member__study=study)
    seconds = defaultdict(list)
    timed = sheets.filter(state=Sheet.State.SUBMITTED, settling=False, active_seconds__gt=0)
    for member, spent in timed.values_list("member", "active_seconds"):
        seconds[member].append(spent)
    holding = set(sheets.held().values_list("member", flat=True))
    people = []
    for person in study.members.filter(pk__in={*backlog.graders, *tallies, *holding}).order_by("name"):
        items, responses, n_settled = tallies.get(person.pk, (0, 0, 0))
        usual = median(seconds[person.pk]) if seconds[person.pk] else None
        people.append(GraderProgress(person, items, responses, n_settled, usual, person.pk in holding))
    return people


def obstacle(backlog: Backlog) -> str:
    """What the lead must do before grading can finish. Blank if nothing."""
    due = [text for text in backlog.texts if text.is_due]
    if due and not backlog.graders:
        return "The study has no grader yet. Give someone the role under Members."
    if any(not any(map(text.is_due_from, backlog.graders)) for text in due):
        return "Grading a share twice takes a second grader. Give someone the role under Members."
    if any(not any(backlog.may_settle(senior, text) for senior in backlog.seniors) for text in backlog.disputed):
        return "Some differences wait for a senior who gave neither grade. Give someone the role under Members."
    return ""

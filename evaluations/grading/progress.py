"""How far grading has come, by run and by person."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from django.db.models import Count, Q

from annotations.studies.models import Member, Role
from evaluations.grading.backlog import Backlog
from evaluations.grading.models import Grade, Sheet
from evaluations.grading.selection import quotas_of
from evaluations.runs.models import Response, ResponseQuerySet, Run, RunTask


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


def by_run(backlog: Backlog) -> list[RunProgress]:
    asked = backlog.responses.filter(item__task__in=[field.task_id for field in backlog.fields])
    replied = _per_run(asked.exclude(status__in=Response.MISSING))
    texts, ungraded, quotas = _per_run(backlog.texts()), _per_run(backlog.ungraded()), quotas_of(backlog.study)
    return [
        RunProgress(
            run, quotas.get(run.pk), texts[run.pk], texts[run.pk] - ungraded[run.pk], replied[run.pk] - texts[run.pk]
        )
        for run in gradable_runs(backlog)
    ]


def by_grader(backlog: Backlog) -> list[GraderProgress]:
    """Those who can grade, and those who have graded or settled anything, in the browser or in an import."""
    study = backlog.study
    grades = Grade.objects.standing().filter(grader__study=study).values_list("grader")
    human, settled = Q(source=Grade.Source.HUMAN), Q(source=Grade.Source.ADJUDICATED)
    tallies = {
        grader: counts
        for grader, *counts in grades.by_people().annotate(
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
    shown = Q(pk__in=study.members.able_to(Role.GRADER)) | Q(pk__in=[*tallies, *holding])
    people = []
    for person in study.members.filter(shown).order_by("name"):
        items, responses, n_settled = tallies.get(person.pk, (0, 0, 0))
        usual = median(seconds[person.pk]) if seconds[person.pk] else None
        people.append(GraderProgress(person, items, responses, n_settled, usual, person.pk in holding))
    return people


def obstacle(backlog: Backlog) -> str:
    """What the lead must do before grading can finish. Blank if nothing."""
    graders = list(backlog.study.members.able_to(Role.GRADER))
    if not graders and backlog.due().exists():
        return "The study has no grader yet. Give someone the role under Members."
    if len(graders) == 1 and backlog.graded_once().exclude(pk__in=backlog.due(graders[0])).exists():
        return "Grading a share twice takes a second grader. Give someone the role under Members."
    if backlog.without_a_senior().exists():
        return "Some differences wait for a senior who gave neither grade. Give someone the role under Members."
    return ""


def _per_run(responses: ResponseQuerySet) -> dict[int, int]:
    return defaultdict(int, responses.values_list("run").annotate(Count("pk")))

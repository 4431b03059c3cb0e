"""How far a study has come, and what each person has left to do."""

from dataclasses import dataclass

from django.db.models import QuerySet

from annotations.cases.models import Item
from annotations.reads.adjudication import adjudicable, lack_of_seniors
from annotations.reads.assignment import left_to_read
from annotations.reads.models.reading import Flag
from annotations.reads.settlement import fully_read, unsettled
from annotations.reads.shares import awaiting_reads, stranded
from annotations.studies.definitions import Workflow
from annotations.studies.models import Member, Role, Study
from annotations.work.models import Draft
from evaluations.desk.resolving import waiting_for
from evaluations.grading import progress as grading
from evaluations.grading.backlog import Backlog, count_items
from evaluations.grading.challenges import answerable
from evaluations.runs.models import Response, Run


@dataclass(frozen=True)
class Queue:
    title: str
    route: str
    noun: str
    waiting: int
    done: int
    when_empty: str = ""
    """Without it, the queue shows only while something waits."""
    action: str = ""
    """The button's words, where they are not "Start" or "Continue" and the title."""


@dataclass(frozen=True)
class Stage:
    """A line of the lead's checklist."""

    title: str
    done: int
    total: int
    summary: str
    route: str = ""
    action: str = ""
    obstacle: str = ""

    @property
    def complete(self) -> bool:
        return 0 < self.total == self.done


def queues_of(member: Member, backlog: Backlog | None = None) -> list[Queue]:
    """A page that counts for several people passes them one `backlog`, which is then read once."""
    submitted, backlog, queues = Draft.State.SUBMITTED, backlog or Backlog(member.study), []
    if member.is_reader:
        waiting, done = _cases(left_to_read(member)), member.assignments.filter(state=submitted).count()
        queues.append(Queue("Reading", "reads:next", "case", waiting, done, "No case needs your read."))
    if member.is_senior:
        waiting, done = _cases(adjudicable(member)), member.adjudications.filter(state=submitted).count()
        empty = "Cases come here once other people have read them and need a senior."
        queues.append(Queue("Adjudication", "reads:next_adjudication", "case", waiting, done, empty))
        waiting = count_items(backlog.settleable(member))
        done = member.sheets.filter(state=submitted, settling=True).count()
        queues.append(
            Queue("Graders who differ", "grading:next_settling", "item", waiting, done, action="Settle grades")
        )
    if member.is_senior or member.is_lead:
        waiting, route = answerable(member).count(), "grading_plan:next_challenge"
        queues.append(Queue("Challenged references", route, "challenge", waiting, 0, action="Answer challenges"))
    if member.is_grader:
        waiting = count_items(backlog.gradable(member))
        done = member.sheets.filter(state=submitted, settling=False).count()
        empty = "Items come here once they have a reference and a model has answered."
        queues.append(Queue("Grading", "grading:next", "item", waiting, done, empty))
    if member.is_lead or member.is_grader:
        waiting, done = waiting_for(member), member.resolutions.filter(state=submitted).count()
        queues.append(Queue("Unparsed replies", "replies:next_resolution", "answer", waiting, done, action="Resolve"))
    return [queue for queue in queues if queue.waiting or queue.when_empty]


def stages_of(study: Study, backlog: Backlog | None = None) -> list[Stage]:
    n_cases = _cases(Item.objects.included(study))
    n_unsettled, n_disputed = _cases(unsettled(study)), _cases(fully_read(study))
    n_unread = _cases(awaiting_reads(study))
    stages = [
        Stage(
            "Cases", min(n_cases, 1), 1, f"{n_cases:,} imported" if n_cases else "None yet", "imports:list", "Import"
        ),
        Stage(
            "Reads",
            n_cases - n_unread,
            n_cases,
            f"{n_unread:,} of {n_cases:,} cases still to be read",
            "studies:members",
            "Invite readers",
            _lack_of_readers(study) if n_unread else "",
        ),
        Stage(
            "References",
            n_cases - n_unsettled,
            n_cases,
            f"{n_cases - n_unsettled:,} of {n_cases:,} cases settled, {n_disputed:,} with a senior",
            obstacle=lack_of_seniors(study) if n_disputed else "",
        ),
        _responses(study),
    ]
    if not study.tasks.exists():
        stages.insert(0, Stage("Tasks", 0, 1, "The study asks nothing yet", "builder:tasks", "Add a task"))
    if (backlog := backlog or Backlog(study)).fields:
        stages.append(_grades(backlog))
    return stages


def _responses(study: Study) -> Stage:
    responses = Response.objects.counting(study).exclude(status=Response.Status.WITHHELD)
    total, stored = responses.count(), responses.exclude(status__in=Response.MISSING).count()
    paused = Run.objects.filter(state=Run.State.PAUSED, pk__in=responses.values("run")).first()
    summary = f"{stored:,} of {total:,} stored" if total else "No model has been run"
    obstacle = f"The run of {paused.model} is paused. {paused.pause_reason}" if paused else ""
    return Stage("Responses", stored, total, summary, "runs:list", "Run a model", obstacle)


def _grades(backlog: Backlog) -> Stage:
    tally = grading.tally(backlog)
    summary = f"{tally.graded:,} of {tally.texts:,} responses graded" if tally.texts else "Nothing to grade yet"
    if tally.graded_once:
        summary += f", {tally.graded_once:,} to be graded again"
    if tally.disputed:
        summary += f", {tally.disputed:,} with a senior"
    obstacle = grading.obstacle(backlog)
    return Stage("Grades", tally.finished, tally.texts, summary, "grading_plan:page", "Plan grading", obstacle)


def _lack_of_readers(study: Study) -> str:
    readers = study.members.able_to(Role.READER).count()
    needed = study.reads_per_case if study.workflow == Workflow.INDEPENDENT and study.multi_read_share else 1
    if readers < needed:
        return (
            f"Readers: {readers} of the {needed} that a case needs. "
            "Give people the role under Members, yourself included, or choose another workflow under Settings."
        )
    if flagged := Flag.objects.filter(case__study=study, resolved_at=None).values("case").distinct().count():
        return f"Cases that readers have flagged: {flagged:,}. Look at them under Work."
    if left_out := _cases(stranded(study)):
        return f"Cases that need a read which is in nobody’s share: {left_out:,}. Divide them under Work."
    return ""


def _cases(items: QuerySet[Item]) -> int:
    return items.values("case").distinct().count()

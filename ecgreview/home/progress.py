"""What each person has left to do."""

from dataclasses import dataclass

from django.db.models import QuerySet

from annotations.cases.models import Item
from annotations.reads.adjudication import adjudicable
from annotations.reads.order import left_to_read
from annotations.studies.models import Member
from annotations.work.models import Draft
from evaluations.grading.challenges import answerable
from evaluations.grading.order import available
from evaluations.runs.resolving import waiting_for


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

    @property
    def button(self) -> str:
        return self.action or f"{'Continue' if self.done else 'Start'} {self.title.lower()}"


def queues_of(member: Member) -> list[Queue]:
    submitted, queues = Draft.State.SUBMITTED, []
    if member.is_reader:
        waiting, done = count_cases(left_to_read(member)), member.assignments.filter(state=submitted).count()
        queues.append(Queue("Reading", "reads:next", "case", waiting, done, "No case needs your read."))
    if member.is_senior:
        waiting, done = count_cases(adjudicable(member)), member.adjudications.filter(state=submitted).count()
        empty = "Cases come here once other people have read them and need a senior."
        queues.append(Queue("Adjudication", "reads:next_adjudication", "case", waiting, done, empty))
        waiting = available(member, settling=True).values("item").distinct().count()
        done = member.sheets.filter(state=submitted, settling=True).count()
        queues.append(
            Queue("Graders who differ", "grading:next_settling", "item", waiting, done, action="Settle grades")
        )
    if member.is_senior or member.is_lead:
        waiting, route = answerable(member).count(), "grading_plan:next_challenge"
        queues.append(Queue("Challenged references", route, "challenge", waiting, 0, action="Answer challenges"))
    if member.is_grader:
        waiting = available(member, settling=False).values("item").distinct().count()
        done = member.sheets.filter(state=submitted, settling=False).count()
        empty = "Items come here once they have a reference and a model has answered."
        queues.append(Queue("Grading", "grading:next", "item", waiting, done, empty))
    if member.is_lead or member.is_grader:
        waiting, done = waiting_for(member), member.resolutions.filter(state=submitted).count()
        queues.append(Queue("Unparsed replies", "replies:next_resolution", "answer", waiting, done, action="Resolve"))
    return [queue for queue in queues if queue.waiting or queue.when_empty]


def count_cases(items: QuerySet[Item]) -> int:
    return items.values("case").distinct().count()

"""What each person has left to do, and setting a study up for a lead who does it all."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.adjudication import adjudicable
from annotations.reads.order import left_to_read
from annotations.studies.definitions import Workflow
from annotations.studies.design import settings_of
from annotations.studies.membership import set_roles
from annotations.studies.models import Member, Role
from annotations.work.models import Draft
from ecgreview.design.settings import change_settings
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


def could_work_alone(lead: Member) -> bool:
    """Whether they have no colleague, and the study as it stands would wait for one."""
    study = lead.study
    is_set_up = lead.is_reader and lead.is_grader and study.workflow == Workflow.SINGLE and not study.double_grade_share
    return not is_set_up and not _has_colleagues(lead)


@transaction.atomic
def work_alone(lead: Member) -> None:
    if _has_colleagues(lead):
        raise Refusal("This study has other members now. Choose roles under Members, and a workflow under Settings.")
    set_roles(lead, {*lead.roles, Role.READER, Role.GRADER}, lead.user)
    settings = settings_of(lead.study).model_copy(update={"workflow": Workflow.SINGLE, "double_grade_share": 0})
    change_settings(lead.study, settings, lead.user)


def _has_colleagues(lead: Member) -> bool:
    return lead.study.members.current().exclude(pk=lead.pk).exists()

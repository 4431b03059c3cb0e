"""One step that sets a study up for a lead who will read and grade it by themselves."""

from django.db import transaction

from annotations.errors import Refusal
from annotations.studies.definitions import Workflow
from annotations.studies.design import settings_of
from annotations.studies.membership import set_roles
from annotations.studies.models import Member, Role
from ecgreview.design.settings import change_settings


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

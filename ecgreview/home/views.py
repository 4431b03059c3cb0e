from django.http import HttpResponse
from django.shortcuts import render

from annotations.accounts.access import SignedInRequest
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.design import may_create_studies
from annotations.studies.membership import without_a_lead
from annotations.work.models import Draft
from ecgreview.home.progress import queues_of, stages_of
from evaluations.grading.backlog import Backlog


def studies(request: SignedInRequest) -> HttpResponse:
    memberships = request.user.memberships.current().select_related("study").order_by("-study__created_at")
    context = {
        "memberships": [(member, queues_of(member)) for member in memberships],
        "may_create": may_create_studies(request.user),
        "leaderless": without_a_lead().order_by("slug") if request.user.is_admin else [],
    }
    return render(request, "home/studies.html", context)


@member_required()
def overview(request: StudyRequest) -> HttpResponse:
    backlog = Backlog(request.study)
    stages = stages_of(request.study, backlog) if request.member.is_lead else []
    returned = request.member.manuscripts.filter(state=Draft.State.OPEN).exclude(returned="").count()
    context = {"queues": queues_of(request.member, backlog), "stages": stages, "returned": returned}
    return render(request, "home/overview.html", context)

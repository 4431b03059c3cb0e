"""The reader's screen."""

from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotations.cases.exposure import is_blind
from annotations.cases.models import Exposure
from annotations.reads import assignment as assigning
from annotations.reads.forms import AnswerForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.queues import already_closed, go_to
from annotations.work import drafts


@member_required(Role.READER)
@require_POST
def next_case(request: StudyRequest) -> HttpResponse:
    return go_to(request, "reads:read", assigning.next_assignment(request.member))


@member_required(Role.READER)
def read(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    assignment = get_object_or_404(request.member.assignments, pk=draft_id)
    if not assignment.is_open:
        return already_closed(request, assignment)
    reads = assignment.reads.select_related("item__task").order_by("pk")
    forms = [AnswerForm(drafts.posted(request), read.item) for read in reads]
    if request.method != "POST":
        drafts.restore(assignment, forms)
    elif all(form.is_valid() for form in forms):
        assigning.submit_reads(assignment, {form.item.pk: form.answer for form in forms})
        return go_to(request, "reads:read", assigning.next_assignment(request.member))
    n_done = request.member.assignments.filter(state=assignment.State.SUBMITTED).count()
    context = {
        "draft": assignment,
        "case": assignment.case,
        "forms": forms,
        "number": n_done + 1,
        "total": n_done + assigning.left_to_read(request.member).values("case").distinct().count(),
        "blind": is_blind(request.member, assignment.case, Exposure.Kind.ANSWERS),
    }
    return render(request, "reads/read.html", context)


@member_required(Role.READER)
@require_POST
def save_read(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, get_object_or_404(request.member.assignments, pk=draft_id))


@member_required(Role.READER)
@require_POST
def skip_read(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    assigning.skip_assignment(get_object_or_404(request.member.assignments, pk=draft_id))
    return go_to(request, "reads:read", assigning.next_assignment(request.member))

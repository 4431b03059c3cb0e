"""A reader's list of what they have read."""

from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotations.reads import assignment as assigning
from annotations.reads.models import Assignment, Read
from annotations.reads.revisions import revisable
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.pages.queues import go_to

_PER_PAGE = 25


@member_required(Role.READER)
def mine(request: StudyRequest) -> HttpResponse:
    """Shows nothing of other reads, nor which items have settled."""
    member = request.member
    submitted = member.assignments.filter(state=Assignment.State.SUBMITTED).order_by("-closed_at")
    page = Paginator(submitted, _PER_PAGE).get_page(request.GET.get("page"))
    open_to_change = revisable(member).filter(item__case=OuterRef("case"))
    rows = list(
        submitted.filter(pk__in=[assignment.pk for assignment in page]).annotate(
            revisable=Exists(open_to_change), sent_back=Exists(open_to_change.filter(state=Read.State.RETURNED))
        )
    )
    reads = (
        member.reads.filter(item__case__in=[row.case_id for row in rows])
        .exclude(state__in=[Read.State.DRAFT, Read.State.WITHDRAWN])
        .select_related("item__task")
        .prefetch_related("item__task__fields")
        .order_by("item__task", "item")
    )
    listed = [(row, [read for read in reads if read.item.case_id == row.case_id]) for row in rows]
    return render(request, "reads/mine.html", {"page": page, "rows": listed})


@member_required(Role.READER)
@require_POST
def reopen(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    assignment = get_object_or_404(request.member.assignments, pk=draft_id)
    return go_to(request, "reads:read", assigning.reopen(assignment, request.user))

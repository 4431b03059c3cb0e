"""A run's responses under the model's name, which ends a reader's or a grader's blindness to their cases."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.cases.models import Exposure
from annotations.cases.pages.evidence import exchange_of
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Field, Role
from evaluations.grading.pages.revealing import reveal
from evaluations.runs.models import Response
from evaluations.runs.pages.returning import way_back
from evaluations.runs.pages.runs import by_status, find_run
from evaluations.runs.progress import progress_of

PER_PAGE = 50


@member_required(Role.LEAD)
def responses(request: StudyRequest, run_id: int) -> HttpResponse:
    run, wanted = find_run(request, run_id), request.GET.get("status", "")
    listed = run.responses.filter(status=wanted) if wanted in Response.Status.values else run.responses.all()
    listed = listed.select_related("item__case").prefetch_related("item__task__fields")
    page = Paginator(listed.order_by("item__case", "item", "repeat"), PER_PAGE).get_page(request.GET.get("page"))
    # A response that is missing gives nothing away.
    cases = {response.item.case_id for response in page if response.status not in Response.MISSING}
    if warning := reveal(request, request.study.cases.filter(pk__in=cases), list(Exposure.Kind)):
        return warning
    counts = by_status(progress_of([run])[0])
    return render(request, "runs/responses.html", {"run": run, "page": page, "wanted": wanted, "counts": counts})


@member_required(Role.LEAD)
def response(request: StudyRequest, response_id: int) -> HttpResponse:
    responses = Response.objects.filter(run__study=request.study).select_related("run__model", "item__case")
    shown = get_object_or_404(responses, pk=response_id)
    if warning := reveal(request, request.study.cases.filter(pk=shown.item.case_id), list(Exposure.Kind)):
        return warning
    exchange = exchange_of(shown)
    context = {
        "exchange": exchange,
        "response": exchange.response,
        "item": shown.item,
        "entry": {"references": list(shown.item.references.current().with_points())},
        "counts": Response.objects.counting(request.study).filter(pk=response_id).exists(),
        "unread": _unread(shown),
        "back": way_back(request),
    }
    return render(request, "runs/response.html", context)


def _unread(response: Response) -> list[Field]:
    """The fields that a reply which answered others has left without a value."""
    accounted_for = {*response.values, *response.missing}
    fields = response.item.task.field_list if response.status == Response.Status.ANSWERED else []
    return [field for field in fields if field.slug not in accounted_for]

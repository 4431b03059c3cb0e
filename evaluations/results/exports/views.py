from collections.abc import Iterable

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header

from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.tables.xlsx import MEDIA_TYPE
from evaluations.grading.pages.revealing import reveal
from evaluations.results.exports.pending import pending_warning
from evaluations.results.exports.tables import EXPORTS, NAMED_ANSWERS, RECORDS, RESULTS, export_table, export_workbook
from evaluations.results.pages.small_groups import reveal_small
from evaluations.results.scope import Scope

CSV = "text/csv; charset=utf-8"


@member_required(Role.LEAD)
def list_tables(request: StudyRequest) -> HttpResponse:
    context = {
        "scores": [export for export in RESULTS if export.applies(request.study)],
        "records": RECORDS,
        "scope": Scope.from_query(request.GET),
        "has_cases": request.study.cases.exists(),
        "pending": pending_warning(request.study),
    }
    return render(request, "exports/list.html", context)


@member_required(Role.LEAD)
def download(request: StudyRequest, table: str) -> HttpResponseBase:
    if table not in EXPORTS:
        raise Http404
    study, export, scope = request.study, EXPORTS[table], Scope.from_query(request.GET)
    if export.reveals and (warning := reveal(request, study.cases.all(), export.reveals)):
        return warning
    if warning := reveal_small(request, scope):
        return warning
    chunks = export_table(study, export, request.user, scope, excel="excel" in request.GET)
    return attachment(chunks, f"{study.slug}-{table}.csv", CSV)


@member_required(Role.LEAD)
def workbook(request: StudyRequest) -> HttpResponseBase:
    study, scope = request.study, Scope.from_query(request.GET)
    if warning := reveal(request, study.cases.all(), NAMED_ANSWERS):
        return warning
    return attachment(export_workbook(study, request.user, scope), f"{study.slug}.xlsx", MEDIA_TYPE)


def attachment(chunks: Iterable[bytes], name: str, media_type: str) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, name)
    return StreamingHttpResponse(chunks, media_type, headers={"Content-Disposition": disposition})

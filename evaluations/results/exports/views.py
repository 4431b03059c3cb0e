from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header

from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.grading.revealing import reveal
from evaluations.results.exports.tables import EXPORTS, export_table
from evaluations.stats.intervals import Intervals


@member_required(Role.LEAD)
def list_tables(request: StudyRequest) -> HttpResponse:
    context = {
        "scores": [export for export in EXPORTS.values() if not export.list_records],
        "records": [export for export in EXPORTS.values() if export.list_records],
        "has_cases": request.study.cases.exists(),
    }
    return render(request, "exports/list.html", context)


@member_required(Role.LEAD)
def download(request: StudyRequest, table: str) -> HttpResponseBase:
    study, intervals = request.study, request.GET.get("intervals", Intervals.CLUSTERED)
    if table not in EXPORTS or intervals not in list(Intervals):
        raise Http404
    export = EXPORTS[table]
    if export.reveals and (warning := reveal(request, study.cases.all(), export.reveals)):
        return warning
    chunks = export_table(study, export, request.user, Intervals(intervals), excel="excel" in request.GET)
    disposition = content_disposition_header(True, f"{study.slug}-{table}.csv")
    return StreamingHttpResponse(chunks, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition})

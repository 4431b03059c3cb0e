"""The report, the manuscript and snapshots. In these, only the wording of key points gives answers away."""

from dataclasses import replace
from urllib.parse import urlencode

from csp.decorators import csp_update
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.tables.xlsx import MEDIA_TYPE
from evaluations.grading.pages.revealing import reveal
from evaluations.results.derived import derived, derived_later
from evaluations.results.exports.tables import CSV, DICTIONARY, WORKBOOK, attachment
from evaluations.results.models import Snapshot
from evaluations.results.pages.frame import ResultsRequest, results_page
from evaluations.results.report import manuscript, snapshots
from evaluations.results.report.document import Report
from evaluations.results.report.findings import find
from evaluations.results.report.sealing import ANSWERS, Seals
from evaluations.results.report.writing import as_file, export_report, require_whole_study
from evaluations.results.scoring.scope import EVERYTHING, Scope

_with_figures = csp_update({"img-src": ["data:"]})


@results_page
def index(request: ResultsRequest) -> HttpResponse:
    listed = Snapshot.objects.filter(study=request.study).defer("contents").select_related("frozen_by")
    scope = request.frame.scope
    context = {
        "snapshots": [(each, snapshots.changed_since(each), [*sorted(each.digests), DICTIONARY]) for each in listed],
        "scope": replace(scope, subgroups=()),
        "max_name": snapshots.MAX_NAME,
    }
    return render(request, "results/report/index.html", context)


@_with_figures
@member_required(Role.LEAD)
def live(request: StudyRequest) -> HttpResponseBase:
    scope = Scope.from_query(request.GET)
    require_whole_study(scope)
    findings = derived(request.study, scope, find)
    if not (findings.fresh and findings.value):
        waiting = render(request, "results/report/waiting.html")
        waiting["Refresh"] = "5"
        return waiting
    return _give(request, export_report(request.study, findings.value, request.user, request.member), None, scope)


@member_required(Role.LEAD)
def download_manuscript(request: StudyRequest, snapshot_id: int | None = None) -> HttpResponseBase:
    """The page that waits names its edition, so that work which goes on meanwhile does not start it anew."""
    snapshot = None if snapshot_id is None else get_object_or_404(Snapshot, study=request.study, pk=snapshot_id)
    scope = EVERYTHING if snapshot else Scope.from_query(request.GET)
    require_whole_study(scope)
    study, edition = request.study, request.GET.get("edition") or manuscript.edition_of(request.study, snapshot)
    prepared = derived_later(study, scope, manuscript.prepare, snapshot.pk if snapshot else None, edition)
    address = f"{request.path}?{urlencode([*scope.parameters, ('edition', edition)])}"
    if prepared is None or "waiting" in request.GET:
        page = render(request, "results/report/manuscript.html", {"download": address if prepared else ""})
        page["Refresh"] = f"0; url={address}" if prepared else f"3; url={address}&waiting=1"
        return page
    if warning := reveal(request, Seals(study).cases_quoted(prepared.key_points), ANSWERS):
        return warning
    manuscript.record_export(study, snapshot, request.user)
    file_name = scope.file_name(f"{_stem(request, snapshot)}-manuscript", "zip")
    return attachment([prepared.archive], file_name, manuscript.MEDIA_TYPE)


@member_required(Role.LEAD)
@require_POST
def freeze(request: StudyRequest) -> HttpResponse:
    study, scope = request.study, Scope.from_query(request.POST)
    name = snapshots.check_name(study, request.POST.get("name", ""))
    require_whole_study(scope)
    if not derived(study, scope, find).fresh:
        raise Refusal("Nothing is frozen yet: the study is large, and its report is being computed. Try again shortly.")
    snapshots.freeze(study, name, request.user, scope)
    messages.success(request, f"“{name}” is frozen. Its numbers will never change.")
    return redirect("report:index", study.slug)


@_with_figures
@member_required(Role.LEAD)
def frozen_report(request: StudyRequest, snapshot_id: int) -> HttpResponseBase:
    snapshot = get_object_or_404(Snapshot, study=request.study, pk=snapshot_id)
    return _give(request, snapshots.export_frozen_report(snapshot, request.user, request.member), snapshot)


@member_required(Role.LEAD)
def frozen_table(request: StudyRequest, snapshot_id: int, table: str = WORKBOOK) -> HttpResponseBase:
    snapshot = get_object_or_404(Snapshot, study=request.study, pk=snapshot_id)
    if table not in (*snapshot.digests, DICTIONARY, WORKBOOK):
        raise Http404
    chunks = snapshots.export_frozen(snapshot, table, request.user, excel="excel" in request.GET)
    if table == WORKBOOK:
        return attachment(chunks, f"{_stem(request, snapshot)}.xlsx", MEDIA_TYPE)
    return attachment(chunks, f"{_stem(request, snapshot)}-{table}.csv", CSV)


def _give(
    request: StudyRequest, report: Report, snapshot: Snapshot | None, scope: Scope = EVERYTHING
) -> HttpResponseBase:
    name = snapshot.name if snapshot else ""
    if "download" in request.GET:
        # It has its styles inline, so it is a file to keep and never a page of this site.
        file_name = scope.file_name(f"{_stem(request, snapshot)}-report", "html")
        return attachment([as_file(report, name)], file_name, "application/octet-stream")
    return render(request, "results/report/report.html", {"report": report, "name": name})


def _stem(request: StudyRequest, snapshot: Snapshot | None) -> str:
    slug = request.study.slug
    return f"{slug}-{slugify(snapshot.name, allow_unicode=True) or snapshot.pk}" if snapshot else slug

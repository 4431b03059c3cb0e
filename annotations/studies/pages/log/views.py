from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotations.accounts.access import SignedInRequest, admin_required
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role, Study
from annotations.studies.pages.log.filters import LogFilters
from annotations.studies.pages.log.lines import lines_of
from annotations.tables.writer import csv_chunks
from evaluations.results.exports.records import audit_rows
from evaluations.results.exports.tables import CSV, attachment

PAGE_SIZE = 50


@member_required(Role.LEAD)
def study_log(request: StudyRequest) -> HttpResponse:
    return _page(request, request.study, reverse("audit:study_csv", args=[request.study.slug]))


@member_required(Role.LEAD)
def study_csv(request: StudyRequest) -> StreamingHttpResponse:
    return _download(request, request.study)


@admin_required
def site_log(request: SignedInRequest) -> HttpResponse:
    return _page(request, None, reverse("audit:site_csv"))


@admin_required
def site_csv(request: SignedInRequest) -> StreamingHttpResponse:
    return _download(request, None)


def _page(request: SignedInRequest, study: Study | None, download: str) -> HttpResponse:
    filters = LogFilters(request.GET, study)
    entries = filters.entries().prefetch_related("actor").order_by("-pk")
    page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    lines = lines_of(list(page), study, filters.names)
    return render(request, "studies/log.html", {"filters": filters, "page": page, "lines": lines, "download": download})


def _download(request: SignedInRequest, study: Study | None) -> StreamingHttpResponse:
    filters = LogFilters(request.GET, study)
    for name, errors in filters.errors.items():
        raise Refusal(f"The filter “{name}” cannot be used. {errors[0]}")
    columns, rows = audit_rows(filters.entries(), filters.names)
    audit.record(study, request.user, "log.exported", study or request.user, **filters.chosen)
    if study and study.simulated:
        columns, rows = [*columns, "simulated"], ({**row, "simulated": True} for row in rows)
    return attachment(csv_chunks(columns, rows, excel=True), f"{study.slug if study else 'site'}-audit.csv", CSV)

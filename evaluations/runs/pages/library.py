"""The library's page: its documents, adding and removing them, and a trial search."""

from pathlib import Path
from tempfile import TemporaryDirectory

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.runs.library import SUFFIXES, add_document, documents_of, frozen_library, remove_document, retrieve

_FOUND_SHOWN = 5


@member_required(Role.LEAD)
def library(request: StudyRequest) -> HttpResponse:
    study, query = request.study, request.GET.get("q", "").strip()
    if request.method == "POST":
        if not (files := request.FILES.getlist("files")):
            messages.error(request, "Choose at least one file.")
        for file in files:
            _add(request, file)
        return redirect("conditions:library", study.slug)
    context = {
        "documents": documents_of(study).annotate(length=Count("passages")).order_by("name"),
        "accepted": ",".join(SUFFIXES),
        "query": query,
        "found": retrieve(frozen_library(study), query, _FOUND_SHOWN) if query else [],
    }
    return render(request, "runs/conditions/library.html", context)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, document_id: int) -> HttpResponse:
    document = get_object_or_404(request.study.documents, pk=document_id)
    remove_document(document, request.user)
    messages.success(request, f"{document.name} is removed. Runs that began with it keep it.")
    return redirect("conditions:library", request.study.slug)


def _add(request: StudyRequest, file: "UploadedFile[bytes]") -> None:
    name = file.name or ""
    suffix = Path(name).suffix.lower()
    with TemporaryDirectory() as folder:
        path = Path(folder, f"document{suffix if suffix in SUFFIXES else ''}")
        with path.open("wb") as copy:
            copy.writelines(file.chunks())
        try:
            messages.success(request, f"{name}: {add_document(request.study, name, path, request.user)}.")
        except Refusal as refusal:
            messages.error(request, f"{name} was not added. {refusal}")

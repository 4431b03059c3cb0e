"""The requests that bring files in. static/js/import-upload.js makes them; without it, one form does."""

from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from ecgreview.imports import receiving
from ecgreview.imports.models import Batch
from ecgreview.imports.pages.forms import places_of
from ecgreview.imports.receiving import Piece


@member_required(Role.LEAD)
@require_POST
def upload(request: StudyRequest) -> HttpResponse:
    pieces = [Piece(file.name or "", 0, file.size or 0, file.chunks()) for file in request.FILES.getlist("files")]
    counts = len(pieces), sum(piece.size for piece in pieces)
    batch = receiving.open_batch(request.study, _kind(request), request.user, *counts)
    with receiving.discarding_if_refused(batch, request.user):
        receiving.receive(batch, pieces)
        receiving.complete(batch, *counts)
    return redirect("imports:batch", request.study.slug, batch.pk)


@member_required(Role.LEAD)
@require_POST
def announce(request: StudyRequest) -> HttpResponse:
    try:
        batch = receiving.open_batch(request.study, _kind(request), request.user, *_counts(request))
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=409)
    steps = ("receive", "complete")
    return JsonResponse({step: reverse(f"imports:{step}", args=[request.study.slug, batch.pk]) for step in steps})


@member_required(Role.LEAD)
@require_POST
def receive(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.study.batches, pk=batch_id, state=Batch.State.PREPARING)
    files = request.FILES.getlist("files")
    try:
        with receiving.discarding_if_refused(batch, request.user):
            places = zip(places_of(request.POST.get("places", "[]"), len(files)), files, strict=True)
            receiving.receive(batch, [Piece(*place, file.size or 0, file.chunks()) for place, file in places])
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=409)
    return JsonResponse({})


@member_required(Role.LEAD)
@require_POST
def complete(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.study.batches, pk=batch_id, state=Batch.State.PREPARING)
    with receiving.discarding_if_refused(batch, request.user):
        receiving.complete(batch, *_counts(request))
    return redirect("imports:batch", request.study.slug, batch.pk)


def _kind(request: StudyRequest) -> str:
    if (kind := request.POST.get("kind", "")) not in Batch.Kind.values:
        raise Refusal("Choose what to import.")
    return kind


def _counts(request: StudyRequest) -> tuple[int, int]:
    files, size = (request.POST.get(name, "")[:18] for name in ("file_count", "byte_count"))
    return (int(files), int(size)) if files.isdecimal() and size.isdecimal() else (0, 0)

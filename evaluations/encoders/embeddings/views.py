from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import Form
from django.http import HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.encoders.embeddings import hugging_face
from evaluations.encoders.embeddings.exporting import export_images
from evaluations.encoders.embeddings.forms import (
    ComputeForm,
    ConditionForm,
    DescriptionsForm,
    ImportForm,
    TextFileForm,
    uploaded,
)
from evaluations.encoders.embeddings.importing import import_embeddings
from evaluations.encoders.embeddings.overview import standings
from evaluations.encoders.embeddings.sets import queue, remove_set, request_embeddings
from evaluations.encoders.embeddings.texts import import_texts, save_texts
from evaluations.encoders.models.embeddings import EmbeddingSet
from evaluations.runs.models import CLEAN


@member_required(Role.LEAD)
def index(request: StudyRequest) -> HttpResponse:
    study = request.study
    compute = ComputeForm(study, _posted(request, "compute"), prefix="compute")
    if compute.is_valid():
        with _shown_on(compute):
            request_embeddings(study, compute.encoder, compute.cleaned_data["condition"], request.user)
            return redirect("embeddings:index", study.slug)

    upload = ImportForm(study, _posted(request, "import"), request.FILES or None, prefix="import")
    if upload.is_valid():
        with _shown_on(upload), uploaded(upload) as path:
            chosen = {name: value for name, value in upload.cleaned_data.items() if name != "file"}
            imported = import_embeddings(study, path, actor=request.user, **chosen)
            _report(request, imported.summary, imported.warnings)
            return redirect("embeddings:index", study.slug)

    context = {
        "standings": standings(study),
        "compute": compute,
        "upload": upload,
        "export": ConditionForm(study, prefix="export"),
        "has_extra": hugging_face.is_installed(),
    }
    return render(request, "encoders/embeddings/index.html", context)


@member_required(Role.LEAD)
def progress(request: StudyRequest, set_id: int) -> HttpResponse:
    embeddings = _set(request, set_id)
    if not embeddings.is_active:
        return HttpResponseClientRefresh()
    return render(request, "components/job.html", {"job": embeddings, "url": request.path})


@member_required(Role.LEAD)
@require_POST
def resume(request: StudyRequest, set_id: int) -> HttpResponse:
    queue(_set(request, set_id), request.user)
    return redirect("embeddings:index", request.study.slug)


@member_required(Role.LEAD)
@require_POST
def remove(request: StudyRequest, set_id: int) -> HttpResponse:
    embeddings = _set(request, set_id)
    remove_set(embeddings, request.user)
    messages.success(request, f"The embeddings of {embeddings} are removed.")
    return redirect("embeddings:index", request.study.slug)


@member_required(Role.LEAD)
def labels(request: StudyRequest, set_id: int) -> HttpResponse:
    embeddings = _set(request, set_id)
    typed = DescriptionsForm(embeddings, _posted(request, "describe"))
    if typed.is_valid():
        save_texts(embeddings, typed.labelled, typed.texts(), request.user)
        messages.success(request, "The descriptions are saved.")
        return redirect(request.path)

    upload = TextFileForm(request.study, _posted(request, "import"), request.FILES or None)
    if upload.is_valid():
        with _shown_on(upload), uploaded(upload) as path:
            count, warnings = import_texts(embeddings, path, upload.cleaned_data["task"], request.user)
            _report(request, f"Labels imported: {count:,}.", warnings)
            return redirect(request.path)
    return render(
        request, "encoders/embeddings/labels.html", {"embeddings": embeddings, "typed": typed, "upload": upload}
    )


@member_required(Role.LEAD)
@require_POST
def images(request: StudyRequest) -> StreamingHttpResponse:
    condition = request.POST.get("export-condition", CLEAN)
    response = StreamingHttpResponse(export_images(request.study, condition, request.user), "application/zip")
    response["Content-Disposition"] = content_disposition_header(True, f"{request.study.slug}-{condition}.zip") or ""
    return response


def _posted(request: StudyRequest, button: str) -> QueryDict | None:
    return request.POST if button in request.POST else None


def _set(request: StudyRequest, set_id: int) -> EmbeddingSet:
    return get_object_or_404(request.study.embedding_sets, pk=set_id)


@contextmanager
def _shown_on(form: Form) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))


def _report(request: StudyRequest, summary: str, warnings: list[str]) -> None:
    messages.success(request, summary)
    for warning in warnings:
        messages.warning(request, warning)

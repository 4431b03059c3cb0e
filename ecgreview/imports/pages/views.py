"""The pages of imports, and the requests that bring files in, from static/js/import-upload.js or a plain form."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import Http404, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from annotations.cases.models import Attachment
from annotations.ecg import pictures
from annotations.ecg.files import Tracing
from annotations.ecg.pictures import Picture
from annotations.ecg.render import render as draw
from annotations.errors import Refusal
from annotations.studies import audit
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from ecgreview.imports import batches, jobs, limits, receiving
from ecgreview.imports.cases import IDENTIFYING
from ecgreview.imports.entries import Upload
from ecgreview.imports.folders import list_files
from ecgreview.imports.models import Batch, Outcome, counts_of
from ecgreview.imports.outcomes import report_csv
from ecgreview.imports.pages.forms import OptionsForm, places_of, table_choices
from ecgreview.imports.preview import preview
from ecgreview.imports.receiving import Piece
from ecgreview.imports.sources import benchmark_in

_KINDS = {
    Batch.Kind.CASES: "ECGs, pictures, a table of cases, or a public benchmark such as PTB-XL",
    Batch.Kind.REFERENCES: "Agreed answers",
    Batch.Kind.READS: "Readers' answers",
    Batch.Kind.RESPONSES: "Models' answers",
    Batch.Kind.GRADES: "Grades of responses",
}
_PAGE_LINES = 100


@member_required(Role.LEAD)
def batch_list(request: StudyRequest) -> HttpResponse:
    page = Paginator(request.study.batches.select_related("actor").order_by("-created_at"), 20)
    shown = page.get_page(request.GET.get("page"))
    counts = counts_of(list(shown))
    rows = [(batch, counts[batch.pk]) for batch in shown]
    context = {"kinds": _KINDS, "page": shown, "rows": rows, "most_files": limits.MAX_FILES}
    return render(request, "imports/list.html", context | {"most_gb": limits.MAX_BYTES // limits.GB})


@member_required(Role.LEAD)
def batch(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    """The preview, the progress or the report, as the batch goes on."""
    batch = get_object_or_404(request.study.batches, pk=batch_id)
    if batch.state == Batch.State.PREPARING:
        return _preview_page(request, batch)
    filters = {status: Q(status=status) for status in Outcome.Status.values} | {"warnings": ~Q(warnings="")}
    counts = batch.outcomes.aggregate(
        **batch.case_counts(),
        identifying=Count("pk", filter=Q(warnings__contains=IDENTIFYING)),
        **{f"n_{name}": Count("pk", filter=condition) for name, condition in filters.items()},
    )
    shown = request.GET.get("show") or ("rejected" if counts["n_rejected"] else "all")
    lines = batch.outcomes.filter(filters.get(shown, Q())).select_related("case").defer("case__context")
    titles = dict(Outcome.Status.choices) | {"warnings": "With warnings"}
    new_pictures = Q(status=Outcome.Status.CREATED, case__attachment_links__attachment__kind=Attachment.Kind.PICTURE)
    context = {
        "batch": batch,
        "tallies": [(name, title, counts[f"n_{name}"]) for name, title in titles.items()],
        "shown": shown,
        "change": batch.change_in_cases(counts),
        "page": Paginator(lines, _PAGE_LINES).get_page(request.GET.get("page")),
        "identifying": counts["identifying"],
        "has_pictures": batch.kind == Batch.Kind.CASES and batch.outcomes.filter(new_pictures).exists(),
    }
    return render(request, "imports/report.html", context)


@member_required(Role.LEAD)
@require_POST
def choose(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    """Keep the options, and either preview again or confirm."""
    batch = get_object_or_404(request.study.batches, pk=batch_id)
    if batch.state == Batch.State.PREPARING:
        upload = _upload(request, batch)
        form = OptionsForm(batch, benchmark_in(batch.kind, upload), request.POST)
        if not form.is_valid():
            return _preview_page(request, batch, form)
        earlier, batch.options = batch.options, form.options
        # A table that is read in a new way is looked at again before it is imported, which cannot be undone.
        remapped = (earlier.tables, earlier.columns) != (form.options.tables, form.options.columns)
        if "confirm" in request.POST and remapped:
            messages.info(request, "The preview now shows your changes to the tables. Check it, and press Import.")
        if "confirm" in request.POST and not remapped:
            batches.confirm(batch, _upload(request, batch))
            jobs.dispatch(batch)
        else:
            Batch.objects.filter(pk=batch.pk, state=Batch.State.PREPARING).update(chosen=batch.chosen)
    return redirect("imports:batch", request.study.slug, batch.pk)


@member_required(Role.LEAD)
def sample(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.study.batches, pk=batch_id)
    try:
        image = batch.sample.read_bytes()
    except FileNotFoundError:
        raise Http404 from None
    return HttpResponse(image, content_type=pictures.PNG if image.startswith(b"\x89PNG") else pictures.JPEG)


@member_required(Role.LEAD)
def progress(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.study.batches, pk=batch_id)
    if not batch.is_active:
        return HttpResponseClientRefresh()
    return render(request, "components/job.html", {"job": batch, "url": request.path})


@member_required(Role.LEAD)
def report(request: StudyRequest, batch_id: UUID) -> StreamingHttpResponse:
    batch = get_object_or_404(request.study.batches, pk=batch_id)
    audit.record(request.study, request.user, "import.exported", batch)
    name = f"{request.study.slug}-import-{batch.created_at:%Y-%m-%d-%H%M}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(report_csv(batch, excel=True), content_type="text/csv; charset=utf-8", headers=headers)


@member_required(Role.LEAD)
@require_POST
def resume(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    batch = get_object_or_404(request.study.batches, pk=batch_id)
    batches.resume(batch, request.user)
    jobs.dispatch(batch)
    return redirect("imports:batch", request.study.slug, batch.pk)


@member_required(Role.LEAD)
@require_POST
def discard(request: StudyRequest, batch_id: UUID) -> HttpResponse:
    batches.discard(get_object_or_404(request.study.batches, pk=batch_id), request.user)
    return redirect("imports:list", request.study.slug)


def _upload(request: StudyRequest, batch: Batch) -> Upload:
    if not (batch.has_upload and batch.root.is_dir()):
        raise Refusal("The files of this import have not all arrived. Upload them again.")
    return Upload(request.study, batch.root, list_files(batch.root), batch.options, request.user)


def _preview_page(request: StudyRequest, batch: Batch, form: OptionsForm | None = None) -> HttpResponse:
    if not (batch.has_upload and batch.root.is_dir()):
        return render(request, "imports/unfinished.html", {"batch": batch})
    upload = _upload(request, batch)
    benchmark = benchmark_in(batch.kind, upload)
    tried = preview(batch.kind, upload)
    if tried.tracing:
        batch.sample.write_bytes(_image(tried.tracing))
    form = form or OptionsForm(batch, benchmark)
    for name in form.fields.keys() & {*tried.missing, *(["case_per_page"] if tried.asks_about_pages else [])}:
        form.fields[name].widget.attrs["aria-invalid"] = "true"
    context = {"batch": batch, "benchmark": benchmark, "preview": tried, "form": form}
    return render(request, "imports/preview.html", context | {"tables": table_choices(tried.tables.values())})


def _image(tracing: Tracing) -> bytes:
    return tracing.content.data if isinstance(tracing.content, Picture) else draw(tracing.content, dpi=150)


@member_required(Role.LEAD)
@require_POST
def upload(request: StudyRequest) -> HttpResponse:
    batch = receiving.receive_whole(request.study, _kind(request), request.user, request.FILES.getlist("files"))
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

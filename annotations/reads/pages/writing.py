"""An author's own cases, and the screen on which one is written."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Q
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.cases.models import Item
from annotations.cases.screening import find_identifiers
from annotations.ecg import files, limits
from annotations.ecg.files import Hints
from annotations.ecg.pictures import Picture
from annotations.errors import Refusal, is_disk_full
from annotations.reads import authoring
from annotations.reads.adjudication import lack_of_seniors
from annotations.reads.authoring import MOST_ATTACHMENTS
from annotations.reads.models import Manuscript
from annotations.reads.pages.decision_forms import WordingForm
from annotations.reads.pages.forms import AnswerForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.work import drafts
from ecgreview.erasure import erase_case, remove_traces

_PER_PAGE = 50


class HintsForm(forms.Form):
    """For signal files, such as a bare CSV, that do not say these things themselves."""

    rate_hz = forms.FloatField(label="Sampling rate (Hz)", required=False, widget=forms.NumberInput({"form": "upload"}))
    unit = forms.CharField(required=False, widget=forms.TextInput({"form": "upload", "placeholder": "mV or uV"}))
    lead_order = forms.CharField(
        required=False, widget=forms.TextInput({"form": "upload", "placeholder": "I, II, III, aVR, …"})
    )

    @property
    def hints(self) -> Hints:
        given = self.cleaned_data
        order = tuple(given["lead_order"].replace(",", " ").split())
        return Hints(given["rate_hz"], given["unit"] or None, order or None)


class ScreeningForm(forms.Form):
    """Holds a case back until its author has removed, or vouched for, each likely identifier in it."""

    harmless = forms.Field(required=False, widget=forms.CheckboxSelectMultiple)

    found: list[str]

    def passes(self, texts: Iterable[str]) -> bool:
        passages = (text[found.start : found.end] for text in texts for found in find_identifiers(text))
        self.found = list(dict.fromkeys(passages))
        return set(self.found) <= set(self["harmless"].data or ())


@member_required(Role.READER)
def authored(request: StudyRequest) -> HttpResponse:
    tasks = request.study.tasks.filter(benchmark="")
    if request.method == "POST":
        chosen = next((task for task in tasks if str(task.pk) == request.POST.get("task")), None)
        if chosen is None:
            raise Refusal("Choose the task that the case is for.")
        return redirect("reads:write", request.study.slug, authoring.start_manuscript(request.member, chosen).pk)
    own = request.member.manuscripts.select_related("item__case", "item__task")
    waiting = own.filter(state=Manuscript.State.SUBMITTED, item__accepted=False, item__case__exclusion="")
    context = {
        "tasks": tasks,
        # Open ones, which the author can act on, sort first.
        "page": Paginator(own.order_by("state", "-opened_at"), _PER_PAGE).get_page(request.GET.get("page")),
        "obstacle": lack_of_seniors(request.study) if waiting.exists() else "",
    }
    return render(request, "reads/authored.html", context)


@member_required(Role.READER)
def write(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    manuscript, data = _own(request, draft_id), drafts.posted(request)
    if not manuscript.is_open:
        messages.info(request, "That case is submitted, and can be changed only if a senior returns it.")
        return redirect("reads:authored", request.study.slug)
    item = manuscript.item
    wording = WordingForm(data, item, manuscript.typed)
    form, screening = AnswerForm(data, item), ScreeningForm(data)
    if data is None:
        if earlier := item.reads.filter(reader=request.member).order_by("pk").last():
            form.start_from(earlier.answer)
        drafts.restore(manuscript, [wording, form])
    elif wording.is_valid() and form.is_valid():
        asked, answer = wording.wording, form.answer
        texts = [value for value in answer.values.values() if isinstance(value, str)]
        if screening.passes([asked.context, asked.question, *asked.options, *texts, *(p.text for p in answer.points)]):
            authoring.submit_manuscript(manuscript, asked, answer)
            messages.success(request, "The case is in the study." if item.accepted else "The case is with a senior.")
            return redirect("reads:authored", request.study.slug)
    context = {"draft": manuscript, "case": item.case, "wording": wording, "form": form, "screening": screening}
    return render(request, "reads/write.html", context | {"hints": HintsForm()})


@member_required(Role.READER)
@require_POST
def save(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, _own(request, draft_id))


@member_required(Role.READER)
@require_POST
def set_aside(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    """The screen saves its draft before any button acts, so there is nothing to store."""
    _own(request, draft_id)
    return redirect("reads:authored", request.study.slug)


@member_required(Role.READER)
@require_POST
def attach(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    manuscript, form = _own(request, draft_id), HintsForm(request.POST)
    if not form.is_valid():
        raise Refusal("Give the sampling rate as a number, such as 500.")
    tracings = read_uploads(request.FILES.getlist("files"), form.hints)
    authoring.add_attachments(manuscript, tracings)
    for warning in dict.fromkeys(warning for tracing in tracings for warning in tracing.warnings):
        messages.warning(request, warning)
    if any(isinstance(tracing.content, Picture) for tracing in tracings):
        messages.warning(
            request, "Check each picture for a printed name, number or date, and crop it first if it has one."
        )
    return redirect("reads:write", request.study.slug, draft_id)


@member_required(Role.READER)
@require_POST
def detach(request: StudyRequest, draft_id: UUID, sha256: str) -> HttpResponse:
    authoring.remove_attachment(_own(request, draft_id), sha256)
    transaction.on_commit(remove_traces)
    return redirect("reads:write", request.study.slug, draft_id)


@member_required(Role.READER)
@require_POST
@transaction.atomic
def discard(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    case = authoring.lock_open(_own(request, draft_id))
    if case.items.filter(Q(accepted=True) | Q(reads__isnull=False)).exists():
        raise Refusal("This case has been submitted before, so only the lead can erase it.")
    erase_case(case, request.user)
    messages.success(request, "The draft and its files are deleted.")
    return redirect("reads:authored", request.study.slug)


@member_required(Role.READER, Role.SENIOR)
@require_POST
def choices(request: StudyRequest, item_id: int) -> HttpResponse:
    """The answer's options, drawn again from those being typed. It shows nothing but what was sent."""
    item = get_object_or_404(Item, pk=item_id, case__study=request.study, accepted=False)
    item.options, data = [], drafts.posted(request)
    field = WordingForm(data, item, {}).choice
    if field is None:
        return HttpResponse(status=204)
    form = AnswerForm(None, item, [field])
    form.initial[field.slug] = AnswerForm(data, item, [field])[field.slug].data
    return HttpResponse(form[field.slug].as_field_group())


def read_uploads(uploads: Sequence["UploadedFile[Any]"], hints: files.Hints) -> list[files.Tracing]:
    """Every tracing and page in the files. If one of them cannot be read, none is taken."""
    if not uploads:
        raise Refusal("Choose an ECG file or a picture to add.")
    with TemporaryDirectory() as folder:
        paths = [_save(upload, Path(folder), n) for n, upload in enumerate(uploads)]
        consumed = {companion.resolve() for path in paths for companion in files.companions(path)}
        return [tracing for path in paths if path.resolve() not in consumed for tracing in _read(path, hints)]


def _own(request: StudyRequest, draft_id: UUID) -> Manuscript:
    return get_object_or_404(request.member.manuscripts.select_related("item__case", "item__task"), pk=draft_id)


def _save(upload: "UploadedFile[Any]", folder: Path, number: int) -> Path:
    limits.check_bytes(upload.size or 0)
    # A WFDB header finds its signal file by name, and a tablet gives every photo the same one.
    path = folder / str(upload.name)
    try:
        if path.exists():
            path = path.with_stem(f"{path.stem} ({number})")
        with path.open("xb") as file:
            file.writelines(upload.chunks())
    except OSError as error:
        if is_disk_full(error):
            raise
        raise Refusal(f"{upload.name} could not be received. Give it a short, plain name and try again.") from error
    return path


def _read(path: Path, hints: files.Hints) -> Iterator[files.Tracing]:
    try:
        parts = files.parts(path)
        if len(parts) > MOST_ATTACHMENTS:
            raise Refusal(f"It holds {len(parts):,} pages or tracings. Export only those of this case.")
        for part in parts:
            yield files.read(path, hints, part)
    except Refusal as refusal:
        raise Refusal(f"{path.name}: {refusal}") from refusal

"""An author's own cases, and the screen on which one is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.cases.models import Case, Item
from annotations.ecg import files, limits
from annotations.ecg.files import Hints
from annotations.ecg.pictures import Picture
from annotations.errors import Refusal, is_disk_full
from annotations.reads import authoring, references
from annotations.reads.adjudication import lack_of_seniors
from annotations.reads.authoring import MOST_ATTACHMENTS
from annotations.reads.models import Manuscript
from annotations.reads.pages.decision_forms import Data, ScreeningForm, WordingForm, texts_of
from annotations.reads.pages.forms import AnswerForm
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.pages.queues import Screens, leave_for
from annotations.work import drafts
from ecgreview.erasure import erase_case, remove_traces

_PER_PAGE = 50
_NOT_YET = "Not submitted yet: the files that you chose have just been added. Look at them, then submit again."


class HintsForm(forms.Form):
    """For signal files, such as a bare CSV, that do not say these things themselves."""

    rate_hz = forms.FloatField(label="Sampling rate (Hz)", required=False)
    unit = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "mV or uV"}))
    lead_order = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "I, II, III, aVR, …"}))

    @property
    def hints(self) -> Hints:
        given = self.cleaned_data
        order = tuple(given["lead_order"].replace(",", " ").split())
        return Hints(given["rate_hz"], given["unit"] or None, order or None)


@dataclass(frozen=True)
class _Screen:
    wording: WordingForm
    form: AnswerForm
    screening: ScreeningForm
    hints: HintsForm


class _Writing(Screens[Manuscript, _Screen]):
    route, model, roles = "reads:write", Manuscript, (Role.READER,)

    def own(self, draft_id: UUID, *, lock: bool = False) -> Manuscript:
        own = self.request.member.manuscripts.select_related("item__case", "item__task")
        if lock:
            references.lock(get_object_or_404(own, pk=draft_id).item.case_id)
        return get_object_or_404(own, pk=draft_id)

    def case_of(self, draft: Manuscript) -> Case:
        return draft.item.case

    def why_closed(self, draft: Manuscript) -> str:
        return "That case is submitted, and can be changed only if a senior returns it."

    def onwards(self, ended: Manuscript) -> HttpResponse:
        return leave_for(self.request, reverse("reads:authored", args=[self.request.study.slug]))

    def show(self, draft: Manuscript, screen: _Screen | None = None) -> HttpResponse:
        if screen is None:
            screen = _screen(draft, None)
            if earlier := draft.item.reads.filter(reader=self.request.member).order_by("pk").last():
                screen.form.start_from(earlier.answer)
            drafts.restore(draft, vars(screen).values())
        return self.render(draft, "reads/write.html", {"draft": draft, "case": draft.item.case, **vars(screen)})

    def open_or_submit(self, draft_id: UUID) -> HttpResponse:
        return self.add_files(draft_id, _NOT_YET) if self.request.FILES else super().open_or_submit(draft_id)

    def add_files(self, draft_id: UUID, note: str = "") -> HttpResponse:
        request, form = self.request, HintsForm(self.request.POST)
        try:
            if not form.is_valid():
                raise Refusal("Give the sampling rate as a number, such as 500.")
            # Reading files takes seconds, so it is done before the case is locked.
            tracings = read_uploads(request.FILES.getlist("files"), form.hints)
        except Refusal as refusal:
            return self.refuse(draft_id, refusal)

        def add(draft: Manuscript) -> None:
            authoring.add_attachments(draft, tracings)
            for warning in dict.fromkeys(warning for tracing in tracings for warning in tracing.warnings):
                messages.warning(request, warning)
            if any(isinstance(tracing.content, Picture) for tracing in tracings):
                advice = "Check each picture for a printed name, number or date, and crop it first if it has one."
                messages.warning(request, advice)
            if note:
                messages.info(request, note)

        return self.finish(draft_id, Manuscript.State.OPEN, add)

    def submit(self, draft: Manuscript) -> _Screen | None:
        screen = _screen(draft, drafts.posted(self.request))
        if not (screen.wording.is_valid() and screen.form.is_valid()):
            return screen
        if not screen.screening.passes(texts_of(screen.wording.wording, screen.form.answer)):
            return screen
        authoring.submit_manuscript(draft, screen.wording.wording, screen.form.answer)
        place = "in the study" if draft.item.accepted else "with a senior"
        messages.success(self.request, f"The case is {place}.")
        return None

    def discard(self, draft: Manuscript) -> None:
        case = authoring.lock_open(draft)
        if case.items.filter(Q(accepted=True) | Q(reads__isnull=False)).exists():
            raise Refusal("This case has been submitted before, so only the lead can erase it.")
        drafts.close(draft, Manuscript.State.RELEASED)
        erase_case(case, self.request.user, bar_files=False)
        messages.success(self.request, "The draft and its files are deleted.")


class _SettingAside(_Writing):
    def stay(self, draft: Manuscript) -> HttpResponse:
        return self.onwards(draft)


def _screen(draft: Manuscript, data: Data) -> _Screen:
    wording = WordingForm(data, draft.item, draft.typed)
    return _Screen(wording, AnswerForm(data, draft.item), ScreeningForm(data), HintsForm(data))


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


write = _Writing.screen_view()
save = _Writing.autosave_view()
discard = _Writing.step_view(Manuscript.State.RELEASED, _Writing.discard)


@member_required(Role.READER)
@require_POST
def set_aside(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    writing = _SettingAside(request)
    if request.FILES:
        return writing.add_files(draft_id)
    return writing.finish(draft_id, Manuscript.State.OPEN, lambda _: None)


@member_required(Role.READER)
@require_POST
def attach(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    return _Writing(request).add_files(draft_id)


@member_required(Role.READER)
@require_POST
def detach(request: StudyRequest, draft_id: UUID, sha256: str) -> HttpResponse:
    def remove(draft: Manuscript) -> None:
        authoring.remove_attachment(draft, sha256)
        transaction.on_commit(remove_traces)

    return _Writing(request).finish(draft_id, Manuscript.State.OPEN, remove)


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

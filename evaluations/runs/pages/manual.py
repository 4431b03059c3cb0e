"""The pages of a manual run. They are a lead's, since whoever pastes knows which model said what."""

from datetime import date, timedelta
from hashlib import sha256
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.datastructures import MultiValueDict
from django.views.decorators.http import require_POST

from annotations.reads.pages.widgets import Pills
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.work import drafts
from evaluations.llm.messages import Finish
from evaluations.runs import pasting
from evaluations.runs.models import Call, Model, Run
from evaluations.runs.models.manual import Paste
from evaluations.runs.pasting import Pasted

_PER_PAGE = 50


class PasteForm(forms.Form):
    use_required_attribute = False

    text = forms.CharField(label="Paste the whole reply", required=False, widget=forms.Textarea({"dir": "auto"}))
    finish = forms.ChoiceField(
        label="How it ended",
        choices=[
            (Finish.COMPLETE, "It answered"),
            (Finish.REFUSED, "The site refused"),
            (Finish.CUT_OFF, "It broke off"),
        ],
        widget=Pills,
    )
    version = forms.CharField(label="Model version, as the site shows it", max_length=200)
    asked_on = forms.DateField(label="Asked on", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    # The digest of the text that the person has been warned about, so that a warning covers no other.
    warned_of = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: MultiValueDict[str, str] | None, prompt: str, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        self._prompt = prompt

    @property
    def pasted(self) -> Pasted:
        given = self.cleaned_data
        return Pasted(given["text"], Finish(given["finish"]), given["version"], given["asked_on"])

    def warn(self) -> bool:
        """Make the form carry a warning about its text. False if it did when it was sent, and so is confirmed."""
        digest = sha256(self.cleaned_data["text"].encode()).hexdigest()
        self.data = MultiValueDict({name: [self[name].data or ""] for name in self.fields} | {"warned_of": [digest]})
        return bool(self.cleaned_data["warned_of"] != digest)

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"].replace("\r\n", "\n")
        if text and text.split() == self._prompt.split():
            raise forms.ValidationError("This is the prompt. Copy the site’s reply, and paste again.")
        if not text and self.data.get("finish") == Finish.COMPLETE:
            raise forms.ValidationError("Paste the reply, or say that the site refused or broke off.")
        return text

    def clean_asked_on(self) -> date:
        day: date = self.cleaned_data["asked_on"]
        # The person's day may be ahead of the server's.
        if day > timezone.localdate() + timedelta(days=1):
            raise forms.ValidationError("That day has yet to come.")
        return day


@member_required(Role.LEAD)
def overview(request: StudyRequest, run_id: int) -> HttpResponse:
    run = _run(request, run_id)
    pastes = pasting.standing_pastes(run).select_related(
        "member", "call__response__item__case", "call__response__item__task"
    )
    context = {
        "run": run,
        "waiting": run.calls.waiting().count(),
        "set_aside": run.calls.filter(state__in=[Call.State.FAILED, Call.State.WITHHELD]).count(),
        "page": Paginator(pastes.order_by("-closed_at"), _PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "runs/replies/pasting.html", context)


@member_required(Role.LEAD)
@require_POST
def next_paste(request: StudyRequest, run_id: int) -> HttpResponse:
    return _go_on(request, _run(request, run_id))


@member_required(Role.LEAD)
def paste(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    """Opening the draft recorded the exposure."""
    draft = get_object_or_404(request.member.pastes.select_related("call__run__model"), pk=draft_id)
    call, twin = draft.call, None
    if not draft.is_open:
        messages.info(request, f"That paste was already {draft.state}, and stays as it was then.")
        return redirect("replies:pasting", request.study.slug, call.run_id)
    attempt = pasting.attempt_at(call)
    turns = attempt.request.turns if attempt.request else []
    prompt = call.prompt or (turns[-1].text if turns else "")
    form = PasteForm(drafts.posted(request), prompt, _initial(draft))
    if not form.is_bound:
        drafts.restore(draft, [form])
    else:
        drafts.save(request, draft)
    if form.is_valid():
        twin = pasting.identical_to(draft, form.pasted.text)
        if not (twin and form.warn()):
            return _submit(request, draft, form.pasted)
    first = pasting.standing_pastes(call.run).filter(call__response=call.response_id, call__turn=0).first()
    context = {
        "draft": draft,
        "run": call.run,
        "response": pasting.response_of(call),
        "form": form,
        "twin": twin,
        "obstacle": attempt.error,
        "prompt": prompt,
        "earlier_turns": turns[:-1],
        "began_by": first.member if first else None,
        "images": turns[0].images if turns else (),
        "waiting": call.run.calls.waiting().count(),
        "history": call.pastes.exclude(asked_on=None).select_related("member").order_by("-closed_at"),
    }
    return render(request, "runs/replies/paste.html", context)


@member_required(Role.LEAD)
@require_POST
def save(request: StudyRequest, draft_id: UUID) -> JsonResponse:
    return drafts.autosave(request, get_object_or_404(request.member.pastes, pk=draft_id))


@member_required(Role.LEAD)
@require_POST
def skip(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    draft = get_object_or_404(request.member.pastes, pk=draft_id)
    pasting.skip_paste(draft)
    if draft.replaces_id:
        return redirect("replies:pasting", request.study.slug, draft.call.run_id)
    return _go_on(request, draft.call.run)


@member_required(Role.LEAD)
@require_POST
def correct(request: StudyRequest, draft_id: UUID) -> HttpResponse:
    wrong = get_object_or_404(Paste, member__study=request.study, pk=draft_id)
    return redirect("replies:paste", request.study.slug, pasting.reopen_paste(wrong, request.member).pk)


def _run(request: StudyRequest, run_id: int) -> Run:
    return get_object_or_404(request.study.runs, pk=run_id, model__kind=Model.Kind.MANUAL, imported=False)


def _initial(draft: Paste) -> dict[str, Any]:
    if wrong := draft.replaces:
        return {"text": wrong.text, "finish": wrong.finish, "version": wrong.version, "asked_on": wrong.asked_on}
    last = pasting.standing_pastes(draft.call.run).filter(member=draft.member).order_by("closed_at").last()
    return {"finish": Finish.COMPLETE, "version": last.version if last else "", "asked_on": timezone.localdate()}


def _submit(request: StudyRequest, draft: Paste, pasted: pasting.Pasted) -> HttpResponse:
    if not pasting.submit_paste(draft, pasted):
        messages.warning(request, "Someone else’s paste for that question came first. Yours is kept beside it.")
    elif draft.replaces_id:
        messages.success(request, "The paste is corrected, and the earlier one is kept.")
    if draft.replaces_id:
        return redirect("replies:pasting", request.study.slug, draft.call.run_id)
    return _go_on(request, draft.call.run)


def _go_on(request: StudyRequest, run: Run) -> HttpResponse:
    if draft := pasting.next_paste(request.member, run):
        return redirect("replies:paste", request.study.slug, draft.pk)
    if run.calls.due().exists():
        messages.info(request, "Another lead is asking the questions that are left.")
    return redirect("replies:pasting", request.study.slug, run.pk)

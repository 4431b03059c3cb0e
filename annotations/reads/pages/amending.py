"""The settled items, and each one's history with the form that amends it."""

from dataclasses import dataclass
from itertools import pairwise
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.datastructures import MultiValueDict

from annotations.accounts.pages.forms import shown_on
from annotations.cases.exposure import expose
from annotations.cases.models import Case, Exposure, Item
from annotations.cases.pseudonyms import keyed_digest
from annotations.reads import amendment
from annotations.reads.answers import Answer
from annotations.reads.models import Amendment, KeyPoint, Reference
from annotations.reads.pages.decision_forms import Data, ScreeningForm, answer_form, texts_of
from annotations.reads.pages.forms import AnswerForm
from annotations.reads.references import lock as lock_case
from annotations.reads.signatures import Signatures
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.studies.pages.queues import Erased, Screens, explains_erasure
from annotations.work import drafts
from evaluations.grading.models import Challenge
from evaluations.grading.pages.revealing import reveal

_PER_PAGE = 25
_SHOWN = [Exposure.Kind.ANSWERS]


class AmendmentForm(forms.Form):
    use_required_attribute = False

    version = forms.IntegerField(widget=forms.HiddenInput)
    replaces = forms.IntegerField(required=False, widget=forms.HiddenInput)
    """A later version than the form began from, which its author has seen and means to replace."""
    reason = forms.CharField(
        label="Reason for the amendment",
        widget=forms.Textarea({"rows": 2}),
        error_messages={"required": "Give a reason for the amendment."},
    )

    def follows(self, version: int) -> bool:
        return str(version) in (str(self["version"].value()), str(self["replaces"].value()))


@dataclass(frozen=True)
class _Version:
    reference: Reference
    answer: Answer
    reason: str
    changes: list[amendment.Edit]


@dataclass(frozen=True)
class _Screen:
    versions: list[_Version]
    """The present one first."""
    form: AnswerForm
    note: AmendmentForm
    screening: ScreeningForm


class _Amending(Screens[Amendment, _Screen]):
    route, model, roles = "reads:history", Amendment, (Role.SENIOR, Role.LEAD)

    def own(self, draft_id: UUID, *, lock: bool = False) -> Amendment:
        member = self.request.member
        own = member.amendments.filter(item__in=amendment.amendable(member).values("item"))
        if lock:
            lock_case(get_object_or_404(own, pk=draft_id).item.case_id)
        return get_object_or_404(own.select_related("item__case", "item__task"), pk=draft_id)

    def case_of(self, draft: Amendment) -> Case:
        return draft.item.case

    def address(self, draft: Amendment) -> str:
        return reverse(self.route, args=[self.request.study.slug, draft.item_id])

    def changes(self, draft: Amendment) -> list[str]:
        version = draft.item.references.current().get().version
        behind = "version" in draft.typed and not AmendmentForm(MultiValueDict(draft.typed)).follows(version)
        amended = f"Someone else has amended this reference meanwhile, and it is now version {version}."
        return super().changes(draft) + ([amended] if behind else [])

    def why_closed(self, draft: Amendment) -> str:
        ending = "saved as a new version" if draft.state == Amendment.State.SUBMITTED else "discarded"
        return f"This amendment was already {ending}, perhaps in another tab. Reload the page to begin another."

    def onwards(self, ended: Amendment) -> HttpResponse:
        if ended.state == Amendment.State.SUBMITTED:
            version = ended.item.references.current().get().version
            messages.success(self.request, f"Version {version} is now the reference.")
        return self.stay(amendment.open_amendment(self.request.member, ended.item))

    def show(self, draft: Amendment, screen: _Screen | None = None) -> HttpResponse:
        if screen is None:
            screen = self._screen(draft.item, None)
            screen.form.start_from(screen.versions[0].answer)
            drafts.restore(draft, [screen.form, screen.note, screen.screening])
        item, version = draft.item, screen.versions[0].reference.version
        context = {
            "draft": draft,
            "item": item,
            "case": item.case,
            "name": _name(self.request, item.case),
            "is_behind": str(screen.note["version"].value()) != str(version),
            "replaces": screen.note.follows(version),
            "challenges": self._challenges(screen.versions[0].reference),
        }
        return self.render(draft, "reads/history.html", context | vars(screen))

    def submit(self, draft: Amendment) -> _Screen | None:
        screen = self._screen(draft.item, drafts.posted(self.request))
        form, note, version = screen.form, screen.note, screen.versions[0].reference.version
        if not (form.is_valid() and note.is_valid() and note.follows(version)):
            return screen
        if not screen.screening.passes(texts_of(form.answer), texts_of(*(each.answer for each in screen.versions))):
            return screen
        with shown_on(note):
            amendment.amend(self.request.member, draft.item, version, form.answer, note.cleaned_data["reason"])
            drafts.close(draft, Amendment.State.SUBMITTED)
            return None
        return screen

    def _challenges(self, reference: Reference) -> list[tuple[KeyPoint | None, str]]:
        """What graders doubt and why. Amending the reference answers them."""
        waiting = Challenge.objects.open().filter(reference=reference).select_related("key_point").order_by("pk")
        shown = str if self.request.member.is_lead else Signatures(self.request.study)
        return [(each.key_point, shown(each.reason)) for each in waiting]

    def _screen(self, item: Item, data: Data) -> _Screen:
        references = list(item.references.select_related("author").with_points().order_by("version"))
        answers, reasons = [each.answer for each in references], [each.reason for each in references]
        if not self.request.member.is_lead:
            unsigned = Signatures(self.request.study)
            answers, reasons = [unsigned.out_of(item, each) for each in answers], list(map(unsigned, reasons))
        changes = [[], *(list(amendment.changes(item, old, new)) for old, new in pairwise(answers))]
        versions = [_Version(*each) for each in zip(references, answers, reasons, changes, strict=True)]
        note = AmendmentForm(data, initial={"version": references[-1].version})
        return _Screen(versions[::-1], answer_form(data, item, answers[-1:]), note, ScreeningForm(data))


@member_required(Role.SENIOR, Role.LEAD)
def references(request: StudyRequest) -> HttpResponse:
    tasks = {task.slug: task for task in request.study.tasks.all()}
    task, source = tasks.get(request.GET.get("task", "")), request.GET.get("source")
    found = amendment.amendable(request.member).filter(item__case__exclusion="")
    if task:
        found = found.filter(item__task=task)
    if source in Reference.Source.values:
        found = found.filter(source=source)
    found = found.select_related("item__case").prefetch_related("item__task__fields")
    page = Paginator(found.order_by("-created_at", "-pk"), _PER_PAGE).get_page(request.GET.get("page"))
    if warning := reveal(request, Case.objects.filter(pk__in=[each.item.case_id for each in page]), _SHOWN):
        return warning
    said = [Answer(each.values, certainty=each.certainty) for each in page]
    if not request.member.is_lead:
        unsigned = Signatures(request.study)
        said = [unsigned.out_of(each.item, answer) for each, answer in zip(page, said, strict=True)]
    context = {
        "page": page,
        "rows": [(_name(request, each.item.case), each, answer) for each, answer in zip(page, said, strict=True)],
        "tasks": tasks.values(),
        "sources": Reference.Source.choices,
    }
    return render(request, "reads/references.html", context)


@member_required(Role.SENIOR, Role.LEAD)
@explains_erasure
def history(request: StudyRequest, item_id: int) -> HttpResponse:
    item = _item(request, item_id)
    if warning := reveal(request, Case.objects.filter(pk=item.case_id), _SHOWN):
        return warning
    return _Amending(request).open(amendment.open_amendment(request.member, item).pk)


@member_required(Role.SENIOR, Role.LEAD)
@explains_erasure
def amend(request: StudyRequest, item_id: int) -> HttpResponse:
    item, amending = _item(request, item_id), _Amending(request)
    if request.method != "POST":
        return redirect("reads:history", request.study.slug, item_id)
    expose(request.member, [item.case_id], _SHOWN)  # A form sent from the history page has passed its gate.
    draft_id = amendment.open_amendment(request.member, item).pk
    return amending.finish(draft_id, Amendment.State.SUBMITTED, amending.submit)


submit = _Amending.step_view(Amendment.State.SUBMITTED, _Amending.submit)
save = _Amending.autosave_view()
start_again = _Amending.step_view(Amendment.State.SKIPPED, _Amending.skip)


def _item(request: StudyRequest, item_id: int) -> Item:
    if present := amendment.amendable(request.member).filter(item=item_id).select_related("item").first():
        return present.item
    if Item.objects.filter(pk=item_id, case__study=request.study).exists():
        raise Http404
    raise Erased


def _name(request: StudyRequest, case: Case) -> str:
    """A case's id may give its answer away, so a senior gets a code that says nothing."""
    return case.key if request.member.is_lead else keyed_digest(request.study, f"case {case.pk}")[:6].upper()

"""What every screen of work does: open, autosave, submit in place, refuse in place, and go on to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, ClassVar, Generic, Self, TypeVar
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.accounts.access import View
from annotations.cases.models import Case
from annotations.errors import Refusal
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from annotations.work import drafts
from annotations.work.models import Draft

_Draft = TypeVar("_Draft", bound=Draft)
_Screen = TypeVar("_Screen")

ERASED = "This case has been erased from the study, together with all work on it. Nothing here can be saved."
EXCLUDED = "The case has been excluded from the study. Work on it is kept, but counts only if it is included again."
EDITED = "The lead has edited the text of this case since you began."


class Erased(Http404):
    pass


def in_place(request: HttpRequest) -> bool:
    """Whether static/js/autosave.js sent the form, and will show the reply without loading a page."""
    return "In-Place" in request.headers


def go_to(request: StudyRequest, route: str, draft: Draft | None) -> HttpResponse:
    if draft is None:
        messages.success(request, "Nothing more is waiting for you in that queue.")
        return leave_for(request, reverse("home:overview", args=[request.study.slug]))
    return leave_for(request, reverse(route, args=[request.study.slug, draft.pk]))


def leave_for(request: HttpRequest, url: str) -> HttpResponse:
    return JsonResponse({"url": url}) if in_place(request) else redirect(url)


def explains_erasure(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view, or a method of `Screens`, that may raise `Erased`."""

    @wraps(view)
    def explained(first: Any, *arguments: Any, **named: Any) -> HttpResponse:
        try:
            return view(first, *arguments, **named)
        except Erased:
            request = first.request if isinstance(first, Screens) else first
            if in_place(request):
                return JsonResponse({"erased": ERASED}, status=404)
            return render(request, "work/erased.html", {"cause": ERASED}, status=404)

    return explained


class Screens(ABC, Generic[_Draft, _Screen]):
    """What a kind of screen does, for the length of one request."""

    route: ClassVar[str]
    model: ClassVar[type[Draft]]
    roles: ClassVar[tuple[Role, ...]]
    """Its views admit the members who hold any of these."""

    def __init__(self, request: StudyRequest) -> None:
        self.request = request
        self._just_opened = self._marks_faults = False

    @classmethod
    def screen_view(cls) -> View:
        return member_required(*cls.roles)(lambda request, draft_id: cls(request).open_or_submit(draft_id))

    @classmethod
    def autosave_view(cls) -> View:
        return cls._posted_to(lambda request, draft_id: cls(request).autosave(draft_id))

    @classmethod
    def step_view(cls, state: Draft.State, step: Callable[[Self, _Draft], _Screen | None]) -> View:
        """For a button other than Submit. See `finish`."""

        def view(request: StudyRequest, draft_id: UUID) -> HttpResponse:
            screens = cls(request)
            return screens.finish(draft_id, state, partial(step, screens))

        return cls._posted_to(view)

    @classmethod
    def _posted_to(cls, view: View) -> View:
        return member_required(*cls.roles)(require_POST(view))

    @abstractmethod
    def own(self, draft_id: UUID, *, lock: bool = False) -> _Draft:
        """The member's draft, or 404. `lock` is for its case."""

    @abstractmethod
    def case_of(self, draft: _Draft) -> Case: ...

    @abstractmethod
    def show(self, draft: _Draft, screen: _Screen | None = None) -> HttpResponse:
        """The screen, by default as the draft was last saved."""

    @abstractmethod
    def submit(self, draft: _Draft) -> _Screen | None:
        """Take the posted form, or return the screen that marks its faults."""

    def skip(self, draft: _Draft) -> None:
        drafts.close(draft, Draft.State.SKIPPED)

    def gate(self, draft: _Draft) -> HttpResponse | None:
        """A reply to give in place of opening the screen, if there is one."""
        return None

    def following(self, ended: _Draft) -> _Draft | None:
        return None

    def why_no_more(self, ended: _Draft) -> str:
        """What keeps the member from work that is still waiting, if anything does."""
        return ""

    def address(self, draft: _Draft) -> str:
        return reverse(self.route, args=[self.request.study.slug, draft.pk])

    def changes(self, draft: _Draft) -> list[str]:
        """What has happened meanwhile that decides whether the work counts. Each must also read well after a submit."""
        return [EXCLUDED] if self.case_of(draft).exclusion else []

    def why_closed(self, draft: _Draft) -> str:
        return f"That case was already {draft.state}, and stays as it was then."

    def onwards(self, ended: _Draft) -> HttpResponse:
        if (following := self.following(ended)) and in_place(self.request):
            self._just_opened = True
            return self.show(following)
        if not following and (obstacle := self.why_no_more(ended)):
            messages.warning(self.request, obstacle)
            return leave_for(self.request, reverse("home:overview", args=[self.request.study.slug]))
        return go_to(self.request, self.route, following)

    def render(self, draft: _Draft, template: str, context: dict[str, object]) -> HttpResponse:
        """A whole page or, in place, just the part that static/js/swap.js takes."""
        request, edit = self.request, self._last_edit(draft)
        news = [] if self._just_opened else self.changes(draft)
        if edit:
            news.append(f"{EDITED} Check your entries against it.")
        shared = {"main_only": in_place(request), "news": " ".join(news), "last_edit": edit}
        page = render_to_string(template, context | shared, request)
        if in_place(request):
            return JsonResponse({"url": self.address(draft), "page": page, "faults": self._marks_faults})
        return HttpResponse(page)

    def open_or_submit(self, draft_id: UUID) -> HttpResponse:
        if self.request.method == "POST":
            return self.finish(draft_id, Draft.State.SUBMITTED, self.submit)
        return self.open(draft_id)

    @explains_erasure
    def open(self, draft_id: UUID) -> HttpResponse:
        """The screen as a page."""
        draft = self._find(draft_id)
        if not draft.is_open:
            messages.info(self.request, self.why_closed(draft))
            return redirect("home:overview", self.request.study.slug)
        return self.gate(draft) or self.show(draft)

    @explains_erasure
    def autosave(self, draft_id: UUID) -> HttpResponse:
        draft = self._find(draft_id)
        if not drafts.save(self.request, draft):
            return self._conflict(draft)
        news = self.changes(draft)
        if self._shows_old_text(draft):
            news.append(f"{EDITED} Reload the page to see it: your entries are saved.")
        return JsonResponse({"revision": draft.revision} | ({"news": " ".join(news)} if news else {}))

    @explains_erasure
    def finish(self, draft_id: UUID, state: Draft.State, step: Callable[[_Draft], _Screen | None]) -> HttpResponse:
        """Save the form, take the step that leaves the draft in `state`, and show what comes next.

        A step that finds faults returns the screen that marks them.
        """
        request, submitting, unfinished, news = self.request, state == Draft.State.SUBMITTED, None, []
        try:
            with transaction.atomic():
                draft = self._find(draft_id, lock=True)
                with drafts.saving(request, draft):
                    if submitting and self._shows_old_text(draft):
                        messages.warning(request, "Your work is saved, but not submitted: the case has changed.")
                    else:
                        news = self.changes(draft) if submitting else []
                        unfinished = step(draft)
        except Refusal as refusal:
            return self.refuse(draft_id, refusal)
        except drafts.Outdated:
            if not drafts.repeats(request, draft, state):
                return self._conflict(draft) if in_place(request) else redirect(self.address(draft))
        if unfinished:
            self._marks_faults = True
            return self.show(draft, unfinished)
        if draft.is_open:
            return self.stay(draft)
        if news:
            messages.warning(request, " ".join(["About the case that you have just submitted:", *news]))
        return self.onwards(draft)

    def stay(self, draft: _Draft) -> HttpResponse:
        """The same screen, drawn afresh."""
        return self.show(self.own(draft.pk)) if in_place(self.request) else redirect(self.address(draft))

    @explains_erasure
    def refuse(self, draft_id: UUID, refusal: Refusal) -> HttpResponse:
        """The step was undone, and the save with it. So save the form again, and say why nothing else happened."""
        draft = self._find(draft_id)
        saved = drafts.save(self.request, draft)
        if not in_place(self.request):
            raise refusal
        return JsonResponse({"refusal": str(refusal)} | ({"revision": draft.revision} if saved else {}), status=409)

    def _find(self, draft_id: UUID, *, lock: bool = False) -> _Draft:
        try:
            return self.own(draft_id, lock=lock)
        except Http404:
            # Only erasing its case deletes a draft.
            if not self.model._default_manager.filter(pk=draft_id).exists():
                raise Erased from None
            raise

    def _conflict(self, draft: _Draft) -> HttpResponse:
        return drafts.conflict(draft) if draft.is_open else drafts.conflict(draft, cause=self.why_closed(draft))

    def _last_edit(self, draft: _Draft) -> str:
        """When the case's text was last edited, if that was after the draft began."""
        edited = self.case_of(draft).edited_at
        return edited.isoformat() if edited and edited > draft.opened_at else ""

    def _shows_old_text(self, draft: _Draft) -> bool:
        edit = self._last_edit(draft)
        return self.request.POST.get("last_edit", edit) != edit

"""Moving a member from one screen of their queue to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse

from annotations.errors import Refusal
from annotations.studies.access import StudyRequest
from annotations.work import drafts
from annotations.work.models import Draft

_Draft = TypeVar("_Draft", bound=Draft)
_Screen = TypeVar("_Screen")


def in_place(request: HttpRequest) -> bool:
    """Whether static/js/autosave.js sent the form, and will show the reply without loading a page."""
    return "In-Place" in request.headers


def go_to(request: StudyRequest, route: str, draft: Draft | None) -> HttpResponse:
    if draft is None:
        messages.success(request, "Nothing more is waiting for you in that queue.")
        url = reverse("home:overview", args=[request.study.slug])
    else:
        url = reverse(route, args=[request.study.slug, draft.pk])
    return JsonResponse({"url": url}) if in_place(request) else redirect(url)


def already_closed(request: StudyRequest, draft: Draft) -> HttpResponse:
    messages.info(request, f"That case was already {draft.state}, and stays as it was then.")
    return redirect("home:overview", request.study.slug)


class Screens(ABC, Generic[_Draft, _Screen]):
    """What a kind of screen does, for the length of one request."""

    route: ClassVar[str]

    def __init__(self, request: StudyRequest) -> None:
        self.request = request

    @abstractmethod
    def own(self, draft_id: UUID, *, lock: bool = False) -> _Draft:
        """The member's draft, or 404. `lock` is for its case."""

    @abstractmethod
    def following(self, ended: _Draft) -> _Draft | None: ...

    @abstractmethod
    def show(self, draft: _Draft, screen: _Screen | None = None) -> HttpResponse:
        """The screen, by default as the draft was last saved."""

    def render(self, draft: _Draft, template: str, context: dict[str, object]) -> HttpResponse:
        """A whole page or, in place, just the part that static/js/swap.js takes."""
        request = self.request
        page = render_to_string(template, context | {"main_only": in_place(request)}, request)
        if in_place(request):
            return JsonResponse({"url": reverse(self.route, args=[request.study.slug, draft.pk]), "page": page})
        return HttpResponse(page)

    def finish(self, draft_id: UUID, state: Draft.State, step: Callable[[_Draft], _Screen | None]) -> HttpResponse:
        """Save the form, take the step that ends in `state`, and show the next screen, or one that the step gives."""
        request = self.request
        try:
            with transaction.atomic():
                draft = self.own(draft_id, lock=True)
                with drafts.saving(request, draft):
                    unfinished = step(draft)
            if unfinished:
                return self.show(draft, unfinished)
        except Refusal as refusal:
            if not in_place(request):
                raise
            return JsonResponse({"refusal": str(refusal)}, status=409)
        except drafts.Outdated:
            if not drafts.repeats(request, draft, state):
                return drafts.conflict(draft) if in_place(request) else go_to(request, self.route, draft)
        following = self.following(draft)
        return self.show(following) if following and in_place(request) else go_to(request, self.route, following)

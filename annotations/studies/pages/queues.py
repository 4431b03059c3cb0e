"""Moving a member from one screen of their queue to the next."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse

from annotations.studies.access import StudyRequest
from annotations.work.models import Draft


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

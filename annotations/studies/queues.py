"""Moving a member from one screen of their queue to the next."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from annotations.studies.access import StudyRequest
from annotations.work.models import Draft


def go_to(request: StudyRequest, route: str, draft: Draft | None) -> HttpResponse:
    if draft is None:
        messages.success(request, "Nothing more is waiting for you in that queue.")
        return redirect("home:overview", request.study.slug)
    return redirect(route, request.study.slug, draft.pk)


def already_closed(request: StudyRequest, draft: Draft) -> HttpResponse:
    messages.info(request, f"That case was already {draft.state}, and stays as it was then.")
    return redirect("home:overview", request.study.slug)

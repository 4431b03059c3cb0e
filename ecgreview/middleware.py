import sys

from django.contrib import messages
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from annotations.errors import Refusal
from annotations.work.outages import outage_of

_RETRY_AFTER_SECONDS = 10
_OUTAGE = "ecgreview.outage"


class RefusalMiddleware(MiddlewareMixin):
    """Shows why a step was refused, on the page whose button was pressed."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        previous = request.headers.get("Referer", "")
        if request.method == "POST" and url_has_allowed_host_and_scheme(previous, request.get_host()):
            messages.error(request, str(exception))
            return redirect(previous)
        return render(request, "refused.html", {"cause": exception}, status=409)


class OutageMiddleware(MiddlewareMixin):
    """Answers 503, with what to do, when the database or the file store is away or full."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if not (advice := request.META.get(_OUTAGE)):
            return response
        wanted = request.get_preferred_type(["text/html", "application/json"])
        if request.path.startswith("/api/") or wanted == "application/json":
            response = JsonResponse({"code": "unavailable", "detail": advice}, status=503)
        else:
            context = {"advice": advice, "sent_form": request.method == "POST"}
            response = HttpResponse(render_to_string("503.html", context), status=503)
        response["Retry-After"] = _RETRY_AFTER_SECONDS
        return response


@receiver(got_request_exception)
def _note_outage(request: HttpRequest | None, **_: object) -> None:
    """`process_exception` hears only of a view's errors. This hears of middleware's too, such as the session's."""
    if request and (outage := outage_of(sys.exception())):
        request.META[_OUTAGE] = outage.advice


class NoStoreMiddleware(MiddlewareMixin):
    """Keeps patient data out of browser caches, and stops Back from showing a draft that has since changed."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.setdefault("Cache-Control", "no-store")
        return response

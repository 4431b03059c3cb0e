from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme

from annotations.errors import Refusal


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


class NoStoreMiddleware(MiddlewareMixin):
    """Keeps patient data out of browser caches, and stops Back from showing a draft that has since changed."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.setdefault("Cache-Control", "no-store")
        return response

from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from annotations.accounts import sessions
from annotations.accounts.access import owes_second_factor
from annotations.accounts.models import User

_OPEN_WITHOUT_SECOND_FACTOR = {
    "account_logout",
    "account_presence",
    "account_reauthenticate",
    "health",
    "mfa_activate_totp",
}


class IdleMiddleware(MiddlewareMixin):
    """Signs out someone who has been away for too long."""

    def process_request(self, request: HttpRequest) -> None:
        if not settings.IDLE_MINUTES or _is_api(request) or not request.user.is_authenticated:
            return
        if sessions.seconds_left(request) <= 0:
            logout(request)
            messages.info(request, f"You were signed out after {settings.IDLE_MINUTES} minutes without activity.")
        elif not _is_polling(request):
            sessions.note_activity(request)


class SecondFactorMiddleware(MiddlewareMixin):
    """Where a second factor is required, lets someone who has none do nothing but set it up, however they came in."""

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        is_open = request.resolver_match and request.resolver_match.view_name in _OPEN_WITHOUT_SECOND_FACTOR
        if is_open or _is_api(request) or not isinstance(request.user, User) or not owes_second_factor(request.user):
            return None
        setting_up = reverse("mfa_activate_totp")
        if _is_polling(request):
            return HttpResponseClientRedirect(setting_up)
        if request.method == "GET":
            setting_up += "?" + urlencode({"next": request.get_full_path()})
        return redirect(setting_up)


def _is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def _is_polling(request: HttpRequest) -> bool:
    """Whether a page asked by itself, through htmx or static/js/presence.js."""
    return request.method == "GET" and ("HX-Request" in request.headers or "Background" in request.headers)

from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import perform_login
from django.conf import settings
from django.contrib.auth import logout
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from annotations.accounts.models import User

View = Callable[..., HttpResponseBase]


class SignedInRequest(HttpRequest):
    """What every view gets unless it is marked `login_not_required`."""

    user: User


def admin_required(view: View) -> View:
    @wraps(view)
    def checked(request: SignedInRequest, **arguments: Any) -> HttpResponseBase:
        if not request.user.is_admin:
            raise PermissionDenied("This page is for site administrators.")
        return view(request, **arguments)

    return checked


def sign_in(request: HttpRequest, user: User, destination: str, by: str = "link") -> HttpResponse:
    """Sign in someone who proved themselves other than by a password. They are still asked for their second factor."""
    if request.user.is_authenticated:
        logout(request)
    response: HttpResponse = perform_login(request, user, redirect_url=destination, signal_kwargs={"by": by})
    return response


def link_to(request: HttpRequest, path: str) -> str:
    """The whole address of a page, to be passed on to someone."""
    return settings.SITE_URL + path if settings.SITE_URL else request.build_absolute_uri(path)

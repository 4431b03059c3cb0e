from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import perform_login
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


def sign_in(request: HttpRequest, user: User, destination: str) -> HttpResponse:
    """Sign in someone who proved themselves by a link rather than a password."""
    response: HttpResponse = perform_login(request, user, redirect_url=destination)
    return response

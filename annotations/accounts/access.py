"""Who may open a page, and what the site asks of an account before it may be used."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import perform_login
from allauth.mfa.models import Authenticator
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


def has_second_factor(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists())


def owes_second_factor(user: User) -> bool:
    return settings.REQUIRE_TWO_FACTOR and not has_second_factor(user)


def may_use_tokens(user: User) -> bool:
    """API tokens work for an active account that has a second factor, if the site requires one."""
    return user.is_active and not owes_second_factor(user)


def for_templates(request: HttpRequest) -> dict[str, object]:
    """A context processor."""
    return {
        "signing_in": {
            "passwords": settings.PASSWORD_SIGN_IN,
            "provider": settings.OIDC_NAME if settings.OIDC_ISSUER else "",
            "mail": settings.RESET_BY_MAIL,
            "two_factor_required": settings.REQUIRE_TWO_FACTOR,
            "idle_minutes": settings.IDLE_MINUTES,
        }
    }

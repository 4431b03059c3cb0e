"""django-allauth's pages, where they have to do more than change their look."""

from typing import Any

from allauth.account import views as allauth
from allauth.account.utils import get_next_redirect_url
from allauth.mfa.recovery_codes.views import ViewRecoveryCodesView
from allauth.mfa.totp.views import ActivateTOTPView
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.forms import Form
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse

from annotations.accounts import sessions
from annotations.accounts.access import SignedInRequest
from annotations.errors import Refusal


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:  # A poll that was sent here would put this page inside its own.
        return HttpResponse(status=401)
    if request.method not in ("GET", "HEAD") and not settings.PASSWORD_SIGN_IN:
        raise PermissionDenied(f"This site takes no passwords. Sign in with {settings.OIDC_NAME}.")
    response: HttpResponse = allauth.login(request)
    return response


@login_not_required
def presence(request: HttpRequest) -> JsonResponse:
    """Tells static/js/presence.js who is signed in, and for how long if they do nothing."""
    return JsonResponse({"person": request.user.pk, "seconds": max(0, sessions.seconds_left(request))})


def change_password(request: SignedInRequest) -> HttpResponse:
    if not settings.PASSWORD_SIGN_IN or not request.user.has_usable_password():
        raise Refusal("This account has no password to change.")
    response: HttpResponse = allauth.password_change(request)
    return response


class SetUpSecondFactor(ActivateTOTPView):  # type: ignore[misc]
    def form_valid(self, form: Form) -> HttpResponse:
        response: HttpResponse = super().form_valid(form)
        # The person's other browsers were let in without it.
        sessions.end_all(self.request.user, sparing=self.request)
        return response

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        context = dict(super().get_context_data(**given))
        drawing, secret = context["totp_svg"], context["form"].secret
        # Inline, since the content security policy allows no data: address.
        return context | {
            "qr_code": drawing[drawing.index("<svg") :],
            "key": " ".join(secret[start : start + 4] for start in range(0, len(secret), 4)),
        }

    def get_success_url(self) -> str:
        return f"{reverse('mfa_view_recovery_codes')}?{self.request.GET.urlencode()}"


class RecoveryCodes(ViewRecoveryCodesView):  # type: ignore[misc]
    def get_context_data(self, **given: Any) -> dict[str, Any]:
        context = dict(super().get_context_data(**given))
        return context | {"onward": get_next_redirect_url(self.request) or reverse("account")}

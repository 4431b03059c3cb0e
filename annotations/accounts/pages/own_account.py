"""A person's page about their own account."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotations.accounts.access import SignedInRequest
from annotations.accounts.pages import history, identities
from annotations.accounts.pages.forms import NameForm
from annotations.accounts.pages.standing import rename
from annotations.accounts.policy import has_second_factor


def page(request: SignedInRequest) -> HttpResponse:
    user = request.user
    form = NameForm(request.POST or None, initial={"name": user.name})
    if form.is_valid():
        rename(user, form.cleaned_data["name"])
        messages.success(request, "Your name is saved.")
        return redirect("account")
    recovery = Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).first()
    context = {
        "form": form,
        "has_second_factor": has_second_factor(user),
        "codes_left": len(recovery.wrap().get_unused_codes()) if recovery else 0,
        "connected_as": identities.connected_address(user),
        "interventions": history.interventions(user),
        "events": history.latest(user),
    }
    return render(request, "accounts/account.html", context)


@require_POST
def disconnect(request: SignedInRequest) -> HttpResponse:
    identities.disconnect(request.user)
    messages.success(request, f"Your account is no longer connected to {settings.OIDC_NAME}.")
    return redirect("account")

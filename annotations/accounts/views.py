from allauth.account.views import password_change
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotations.accounts.access import SignedInRequest, sign_in
from annotations.accounts.forms import NewAccountForm
from annotations.accounts.registration import create_first_account, setup_links
from annotations.errors import Refusal


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not setup_links(token).exists():
        return render(request, "accounts/link_spent.html", status=404)
    form = NewAccountForm(request.POST or None)
    if form.is_valid():
        return sign_in(request, create_first_account(token, **form.cleaned_data), reverse("home:studies"))
    return render(request, "accounts/setup.html", {"form": form})


def change_password(request: SignedInRequest) -> HttpResponse:
    if not request.user.has_usable_password():
        raise Refusal("This account has no password to change.")
    response: HttpResponse = password_change(request)
    return response

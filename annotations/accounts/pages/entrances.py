"""The pages by which someone gets in by a link."""

from allauth.core import ratelimit
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from annotations.accounts.access import sign_in
from annotations.accounts.pages import resets
from annotations.accounts.pages.forms import EmailForm, NewAccountForm, PasswordForm
from annotations.accounts.pages.standing import found_site
from annotations.accounts.registration import setup_links
from annotations.errors import Refusal


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not setup_links(token).exists():
        return render(request, "accounts/link_spent.html", status=404)
    form = NewAccountForm(request.POST or None)
    if settings.PASSWORD_SIGN_IN and form.is_valid():
        return sign_in(request, found_site(token, **form.cleaned_data), reverse("home:studies"))
    return render(request, "accounts/setup.html", {"form": form, "token": token})


@login_not_required
def forgotten(request: HttpRequest) -> HttpResponse:
    form, sent = EmailForm(request.POST or None), False
    if settings.RESET_BY_MAIL and form.is_valid():
        email = form.cleaned_data["email"].lower()
        if not ratelimit.consume(request, action="reset_password", key=email):
            form.add_error(None, "Too many links have been asked for. Use one that was sent, or try again in an hour.")
            return render(request, "accounts/forgotten.html", {"form": form}, status=429)
        try:
            resets.mail_link(request, email)
            sent = True
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return render(request, "accounts/forgotten.html", {"form": form, "sent": sent})


@login_not_required
def reset(request: HttpRequest, token: str) -> HttpResponse:
    if not ratelimit.consume(request, action="reset_password_from_key"):
        return render(request, "429.html", status=429)
    if (link := resets.pending_link(token)) is None:
        return render(request, "accounts/link_spent.html", status=404)
    form = PasswordForm(request.POST or None)
    if settings.PASSWORD_SIGN_IN and form.is_valid():
        user = resets.use_link(link, form.cleaned_data["password"])
        ratelimit.clear(request, action="login_failed", key=user.email)
        response = sign_in(request, user, reverse("home:studies"), by="reset link")
        messages.success(request, "Your new password is set.")
        return response
    return render(request, "accounts/reset.html", {"form": form, "person": link.user, "token": token})

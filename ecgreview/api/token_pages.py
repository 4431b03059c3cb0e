"""The page of one's own tokens."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.accounts.access import SignedInRequest
from annotations.errors import Refusal
from annotations.studies.pages.forms import explained
from ecgreview.api.tokens import create_token, revoke_token

_USUAL_DAYS = 30


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="What is it for?", help_text="Such as “Analysis on my laptop”.")
    read_only = forms.TypedChoiceField(
        label="It may",
        choices=[
            ("yes", explained("Read", "whatever you can")),
            ("no", explained("Read and write,", "which includes imports and runs that cost money")),
        ],
        coerce=lambda choice: choice == "yes",
        initial="yes",
        widget=forms.RadioSelect,
    )

    def __init__(self, data: Any = None) -> None:
        super().__init__(data)
        most = settings.API_TOKEN_DAYS
        self.fields["days"] = forms.IntegerField(
            min_value=1, max_value=most, initial=min(_USUAL_DAYS, most), label="Days until it expires"
        )


# A token outlasts the session, so a screen that was left open must not be enough to make one.
@reauthentication_required  # type: ignore[untyped-decorator]
def tokens(request: SignedInRequest) -> HttpResponse:
    """A new secret is shown in the reply to the form, so that not even the session ever holds it."""
    form, made, secret = TokenForm(request.POST or None), None, ""
    if form.is_valid():
        try:
            made, secret = create_token(request.user, **form.cleaned_data)
            form = TokenForm()
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    listed = request.user.tokens.filter(revoked_at=None).order_by("-pk")
    return render(request, "api/tokens.html", {"form": form, "made": made, "secret": secret, "tokens": listed})


@require_POST
def revoke(request: SignedInRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=token_id)
    revoke_token(token, request.user)
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("api_tokens:list")

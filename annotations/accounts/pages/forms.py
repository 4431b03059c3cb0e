from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.html import format_html

from annotations.accounts.models import User
from annotations.errors import Refusal


class NameForm(forms.Form):
    name = forms.CharField(max_length=150, label="Your name", widget=forms.TextInput({"autocomplete": "name"}))


class EmailForm(forms.Form):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "email"}))


class PasswordForm(forms.Form):
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class NewAccountForm(NameForm, PasswordForm):
    email = forms.EmailField(max_length=254, help_text="You sign in with it.")

    field_order = ["name", "email", "password"]

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"]
        if User.objects.filter(email__iexact=email).exists():
            raise forms.ValidationError("This address already has an account. Sign in with it instead.")
        return email


def explained(name: str, explanation: str) -> str:
    return format_html('<span>{} <span class="muted">{}</span></span>', name, explanation)


@contextmanager
def shown_on(form: forms.BaseForm) -> Iterator[None]:
    """A refusal within this becomes an error of the form, so that what was typed is not lost."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))

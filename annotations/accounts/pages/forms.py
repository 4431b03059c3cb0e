from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.html import format_html

from annotations.accounts.models import User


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

from django import forms
from django.contrib.auth.password_validation import validate_password

from annotations.accounts.models import User


class NewAccountForm(forms.Form):
    name = forms.CharField(max_length=150, label="Your name", widget=forms.TextInput({"autocomplete": "name"}))
    email = forms.EmailField(max_length=254, help_text="You sign in with it. No mail is sent.")
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"]
        if User.objects.filter(email__iexact=email).exists():
            raise forms.ValidationError("This address already has an account. Sign in with it instead.")
        return email

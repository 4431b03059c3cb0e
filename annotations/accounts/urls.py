from allauth.account import views as allauth
from allauth.mfa.base import views as codes
from allauth.mfa.recovery_codes import views as recovery
from allauth.mfa.totp.views import DeactivateTOTPView
from django.contrib.auth.decorators import login_not_required
from django.urls import path, reverse_lazy
from django.views.generic import TemplateView

from annotations.accounts import views

# Only those of allauth's pages that work without sign-up and without a mail server. allauth finds them by these names.
urlpatterns = [
    path("sign-in/", views.sign_in, name="account_login"),
    path("sign-in/code/", codes.authenticate, name="mfa_authenticate"),
    path("sign-out/", allauth.logout, name="account_logout"),
    path("presence/", views.presence, name="account_presence"),
    path("confirm/", allauth.reauthenticate, name="account_reauthenticate"),
    path("confirm/code/", codes.reauthenticate, name="mfa_reauthenticate"),
    path("password/", views.change_password, name="account_change_password"),
    path("two-factor/", views.SetUpSecondFactor.as_view(), name="mfa_activate_totp"),
    path(
        "two-factor/off/", DeactivateTOTPView.as_view(success_url=reverse_lazy("account")), name="mfa_deactivate_totp"
    ),
    path("recovery-codes/", views.RecoveryCodes.as_view(), name="mfa_view_recovery_codes"),
    path("recovery-codes/new/", recovery.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("recovery-codes/download/", recovery.download_recovery_codes, name="mfa_download_recovery_codes"),
    path("inactive/", allauth.account_inactive, name="account_inactive"),
    path(
        "join/",
        login_not_required(TemplateView.as_view(template_name="accounts/by_invitation.html")),
        name="account_signup",
    ),
]

from allauth.account import views as allauth
from allauth.mfa.base import views as codes
from allauth.mfa.recovery_codes import views as recovery
from allauth.mfa.totp.views import DeactivateTOTPView
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path, reverse_lazy
from django.views.generic import TemplateView

from annotations.accounts.pages import administration, oidc, own_account, signing_in

PERSON = "people/<int:user_id>/"
_TOKENS = [
    path("", own_account.tokens, name="list"),
    path("<int:token_id>/revoke/", own_account.revoke, name="revoke"),
]

# Only those of allauth's pages that work without sign-up and without a mail server. allauth finds them by these names.
urlpatterns = [
    path("account/sign-in/", signing_in.sign_in_page, name="account_login"),
    path("account/sign-in/code/", codes.authenticate, name="mfa_authenticate"),
    path("account/sign-out/", allauth.logout, name="account_logout"),
    path("account/presence/", signing_in.presence, name="account_presence"),
    path("account/confirm/", allauth.reauthenticate, name="account_reauthenticate"),
    path("account/confirm/code/", codes.reauthenticate, name="mfa_reauthenticate"),
    path("account/password/", own_account.change_password, name="account_change_password"),
    path("account/two-factor/", own_account.SetUpSecondFactor.as_view(), name="mfa_activate_totp"),
    path(
        "account/two-factor/off/",
        DeactivateTOTPView.as_view(success_url=reverse_lazy("account")),
        name="mfa_deactivate_totp",
    ),
    path("account/recovery-codes/", own_account.RecoveryCodes.as_view(), name="mfa_view_recovery_codes"),
    path("account/recovery-codes/new/", recovery.generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("account/recovery-codes/download/", recovery.download_recovery_codes, name="mfa_download_recovery_codes"),
    path("account/inactive/", allauth.account_inactive, name="account_inactive"),
    path(
        "account/join/",
        login_not_required(TemplateView.as_view(template_name="accounts/by_invitation.html")),
        name="account_signup",
    ),
    path("account/", own_account.page, name="account"),
    path("account/setup/<str:token>/", signing_in.setup, name="account_setup"),
    path("account/reset/", signing_in.forgotten, name="account_forgotten"),
    path("account/reset/<str:token>/", signing_in.reset, name="account_reset"),
    path("account/oidc/", oidc.start, name="account_oidc"),
    path("account/oidc/callback/", oidc.callback, name="account_oidc_callback"),
    path("account/oidc/connect/", oidc.connect, name="account_oidc_connect"),
    path("account/oidc/disconnect/", own_account.disconnect, name="account_oidc_disconnect"),
    path("account/tokens/", include((_TOKENS, "api_tokens"))),
    path("people/", administration.people, name="account_people"),
    path(PERSON, administration.person, name="account_person"),
    path(f"{PERSON}reset-link/", administration.reset_link, name="account_reset_link"),
    path(f"{PERSON}clear-second-factor/", administration.clear_second_factor, name="account_clear_second_factor"),
    path(f"{PERSON}administrator/", administration.set_administrator, name="account_set_administrator"),
    path(f"{PERSON}deactivate/", administration.deactivate, name="account_deactivate"),
    path(f"{PERSON}reactivate/", administration.reactivate, name="account_reactivate"),
]

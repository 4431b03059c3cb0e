from annotations.accounts.models import SetupLink
from annotations.accounts.pages.resets import make_link
from annotations.accounts.sealing import digest
from tests.routes.route import EVERYONE, ROLES, SIGNED_IN, Route


def setup_link(world):
    SetupLink.objects.create(token_hash=digest("token"))
    return {"token": "token"}


def reset_link(world):
    return {"token": make_link(world.cast.lead.user, None).split("/")[-2]}


def person(world):
    return {"user_id": world.cast.reader.user_id}


WITH_PASSWORDS = ROLES | {"other_lead"}
# Nobody here has a second factor, and the site has no provider. tests/accounts/ has both.
NOT_FOUND = Route(set())

ROUTES = {
    "account": Route(SIGNED_IN),
    "account_login": Route(EVERYONE),
    "account_logout": Route(EVERYONE),
    "account_inactive": Route(EVERYONE),
    "account_signup": Route(EVERYONE),
    "account_presence": Route(EVERYONE),
    "account_forgotten": Route(EVERYONE),
    "account_setup": Route(EVERYONE, setup_link),
    "account_reset": Route(EVERYONE, reset_link),
    "account_change_password": Route(SIGNED_IN),
    "account_reauthenticate": Route(WITH_PASSWORDS),
    "mfa_authenticate": Route(EVERYONE),
    "mfa_reauthenticate": Route(WITH_PASSWORDS),
    "mfa_activate_totp": Route(SIGNED_IN),
    "mfa_generate_recovery_codes": Route(SIGNED_IN),
    "mfa_deactivate_totp": NOT_FOUND,
    "mfa_view_recovery_codes": NOT_FOUND,
    "mfa_download_recovery_codes": NOT_FOUND,
    "account_oidc": NOT_FOUND,
    "account_oidc_callback": NOT_FOUND,
    "account_oidc_connect": NOT_FOUND,
    "account_oidc_disconnect": Route(SIGNED_IN, method="post"),
    "account_people": Route({"admin"}),
    "account_person": Route({"admin"}, person),
    "account_deactivate": Route({"admin"}, person),
    "account_reactivate": Route({"admin"}, person, "post"),
    "account_reset_link": Route({"admin"}, person, "post"),
    "account_clear_second_factor": Route({"admin"}, person, "post"),
    "account_set_administrator": Route({"admin"}, person, "post"),
}

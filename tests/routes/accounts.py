import re

from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from allauth.socialaccount.models import SocialAccount

from annotations.accounts.encryption import digest
from annotations.accounts.models import SetupLink, User
from annotations.accounts.resets import make_link
from annotations.accounts.tokens import create_token
from tests.accounts.steps import code_of
from tests.factories import PASSWORD
from tests.routes.route import ADMIN, EVERYONE, LEAD, MEMBERS, SIGNED_IN, Post, Route, after, button

KEY, NEW_PASSWORD = "ROUTES" * 5 + "AB", "another long password"
NEWCOMER = {"name": "Newcomer", "email": "new@example.org", "password": NEW_PASSWORD}
WITH_PASSWORDS = MEMBERS | {"other_lead"}
# The site has no provider. tests/accounts/test_oidc.py has one.
NOT_FOUND = Route(set())


def setup_link(world):
    SetupLink.objects.create(token_hash=digest("token"))
    return {"token": "token"}


def reset_link(world):
    return {"token": make_link(world.cast.lead.user, None).split("/")[-2]}


def person(world):
    return {"user_id": world.cast.reader.user_id}


def token(world):
    return {"token_id": create_token(world.cast.lead.user, "Script", 1, read_only=True)[0].pk}


def guard(user):
    TOTP.activate(user, KEY)
    RecoveryCodes.activate(user)


def connect(world):
    SocialAccount.objects.create(user=world.user, provider="", uid="subject")


def deactivate(world):
    User.objects.filter(pk=world.cast.reader.user_id).update(is_active=False)


def give_password(world):
    """Half a sign-in, which now waits for the code."""
    guard(world.cast.lead.user)
    world.client.logout()
    world.client.post("/account/sign-in/", {"login": world.cast.lead.user.email, "password": PASSWORD})


def with_password(world):
    if not world.user.has_usable_password():
        world.user.set_password(PASSWORD)
        world.user.save()
        world.client.force_login(world.user)


def code(world):
    return {"code": code_of(KEY)}


def code_for_the_page(world):
    return {"code": code_of(re.search(r'id="key">([A-Z2-7 ]+)<', world.page)[1])}


def credentials(world):
    return {"login": world.cast.lead.user.email, "password": PASSWORD}


def guard_visitor(world):
    guard(world.user)


guarded_lead = after(lambda world: guard(world.cast.lead.user))
CHANGE = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
ROUTES = {
    "account": Route(SIGNED_IN, post=Post("account", "account.renamed", {"name": "New Name"})),
    "account_login": Route(
        EVERYONE,
        post=Post("home:studies", "account.signed_in", credentials, before=lambda world: world.client.logout()),
    ),
    "account_logout": Route(EVERYONE, post=Post("account_login"), get={"anonymous": "account_login", ...: 200}),
    "account_inactive": Route(EVERYONE),
    "account_signup": Route(EVERYONE),
    "account_presence": Route(EVERYONE),
    "account_forgotten": Route(EVERYONE),
    "account_setup": Route(EVERYONE, setup_link, Post("home:studies", "account.created", NEWCOMER)),
    "account_reset": Route(EVERYONE, reset_link, Post("home:studies", "reset_link.used", {"password": NEW_PASSWORD})),
    "account_change_password": Route(SIGNED_IN, post=Post("account", "password.changed", CHANGE, before=with_password)),
    "account_reauthenticate": Route(WITH_PASSWORDS, post=Post("home:studies", body={"password": PASSWORD})),
    "mfa_authenticate": Route(EVERYONE, post=Post("home:studies", "account.signed_in", code, before=give_password)),
    "mfa_reauthenticate": Route(SIGNED_IN, post=Post("home:studies", body=code, before=guard_visitor)),
    # allauth has these two logged on commit, which tests/accounts/ sees.
    "mfa_activate_totp": Route(SIGNED_IN, post=Post("mfa_view_recovery_codes", body=code_for_the_page, shows="<code>")),
    "mfa_generate_recovery_codes": Route(
        SIGNED_IN, post=Post("mfa_view_recovery_codes", shows="<code>", before=guard_visitor)
    ),
    "mfa_deactivate_totp": Route(LEAD, guarded_lead, Post("account", "second_factor.removed")),
    "mfa_view_recovery_codes": Route(LEAD, guarded_lead),
    "mfa_download_recovery_codes": Route(LEAD, guarded_lead),
    "account_oidc": NOT_FOUND,
    "account_oidc_callback": NOT_FOUND,
    "account_oidc_connect": NOT_FOUND,
    "account_oidc_disconnect": button(
        SIGNED_IN, None, "account", "account.disconnected", before=lambda world: (with_password(world), connect(world))
    ),
    "account_people": Route(ADMIN),
    "account_person": Route(ADMIN, person),
    "account_deactivate": Route(ADMIN, person, Post("account_person", "account.deactivated")),
    "account_reactivate": button(ADMIN, person, "account_person", "account.reactivated", before=deactivate),
    "account_reset_link": button(ADMIN, person, 200, "reset_link.made", shows="/account/reset/"),
    "account_clear_second_factor": button(
        ADMIN, person, "account_person", "second_factor.cleared", before=lambda world: guard(world.cast.reader.user)
    ),
    "account_set_administrator": button(
        ADMIN, person, "account_person", "administrator.added", {"administrator": "on"}
    ),
    "api_tokens:list": Route(SIGNED_IN, post=Post(200, "token.created", {"name": "Script"}, shows="ecgr_")),
    "api_tokens:revoke": button(LEAD, token, "api_tokens:list", "token.revoked"),
}

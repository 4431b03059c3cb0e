"""What the site asks of an account before it may be used."""

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.http import HttpRequest

from annotations.accounts.models import User


def has_second_factor(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists())


def owes_second_factor(user: User) -> bool:
    return settings.REQUIRE_TWO_FACTOR and not has_second_factor(user)


def may_use_tokens(user: User) -> bool:
    """API tokens work for an active account that has a second factor, if the site requires one."""
    return user.is_active and not owes_second_factor(user)


def for_templates(request: HttpRequest) -> dict[str, object]:
    """A context processor."""
    return {
        "signing_in": {
            "passwords": settings.PASSWORD_SIGN_IN,
            "provider": settings.OIDC_NAME if settings.OIDC_ISSUER else "",
            "mail": settings.RESET_BY_MAIL,
            "two_factor_required": settings.REQUIRE_TWO_FACTOR,
            "idle_minutes": settings.IDLE_MINUTES,
        }
    }

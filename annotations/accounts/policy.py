"""What the site asks of an account before it may be used."""

from django.conf import settings

from annotations.accounts.models import User


def has_second_factor(user: User) -> bool:
    from allauth.mfa.utils import is_mfa_enabled

    return bool(is_mfa_enabled(user, ["totp"]))


def may_use_tokens(user: User) -> bool:
    """API tokens work for an active account that has a second factor, if the site requires one."""
    return user.is_active and (not getattr(settings, "REQUIRE_TWO_FACTOR", False) or has_second_factor(user))

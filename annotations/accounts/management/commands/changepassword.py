from typing import Any

from django.contrib.auth.management.commands import changepassword

from annotations.accounts.models import User
from annotations.accounts.resets import announce, revoke_access
from annotations.studies import audit


class Command(changepassword.Command):
    """Django's, which would otherwise be a way into someone's account that leaves no trace."""

    def handle(self, *arguments: Any, **options: Any) -> Any:
        outcome = super().handle(*arguments, **options)
        user = User.objects.get(email=options["username"])
        revoke_access(user, None)
        audit.record(None, None, "password.changed", user)
        announce(user, None, "password.changed")
        return outcome

from typing import Any

from django.contrib.auth.management.commands import changepassword

from annotations.accounts.models import User
from annotations.accounts.pages.history import tell_leads
from annotations.accounts.pages.resets import shut_out
from annotations.studies import audit


class Command(changepassword.Command):
    """Django's, which would otherwise be a way into someone's account that leaves no trace."""

    def handle(self, *arguments: Any, **options: Any) -> Any:
        outcome = super().handle(*arguments, **options)
        user = User.objects.get(email=options["username"])
        shut_out(user, None)
        audit.record(None, None, "password.changed", user)
        tell_leads(user, None)
        return outcome

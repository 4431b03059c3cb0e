from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from annotations.accounts.models import User
from annotations.studies import audit


class Command(createsuperuser.Command):
    """Django's, with an audit entry."""

    def handle(self, *arguments: Any, **options: Any) -> None:
        super().handle(*arguments, **options)
        audit.record(None, None, "account.created", User.objects.filter(is_admin=True).latest("pk"), administrator=True)

from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import transaction

from annotations.accounts import resets
from annotations.accounts.models import User
from annotations.errors import Refusal


class Command(BaseCommand):
    help = "Print a link that lets one person back into their account. It works once, for 24 hours."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--clear-second-factor", action="store_true", help="For a lost phone.")

    @transaction.atomic
    def handle(self, email: str, clear_second_factor: bool, **_: Any) -> str:
        user = User.objects.filter(email=email.lower()).first()
        if user is None:
            raise CommandError(f"There is no account for {email}.")
        try:
            if clear_second_factor:
                resets.clear_second_factor(user, None)
            return (settings.SITE_URL or "http://127.0.0.1:8000") + resets.make_link(user, None)
        except Refusal as refusal:
            raise CommandError(refusal) from None

from importlib import import_module

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in


class AccountsConfig(AppConfig):
    name = "annotations.accounts"

    def ready(self) -> None:
        from annotations.accounts import sessions

        user_logged_in.connect(sessions.begin)
        import_module("annotations.accounts.pages.history")  # For its receivers.

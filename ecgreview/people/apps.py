from importlib import import_module

from django.apps import AppConfig


class PeopleConfig(AppConfig):
    name = "ecgreview.people"

    def ready(self) -> None:
        import_module("ecgreview.people.history")  # For its receivers.

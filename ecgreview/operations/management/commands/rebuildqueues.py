from typing import Any

from django.core.management.base import BaseCommand

from annotations.studies.models import Study
from ecgreview.changes import rebuild


class Command(BaseCommand):
    help = "Work out every study's queues again from its records, as after a change made directly in the database."

    def handle(self, *args: Any, **options: Any) -> None:
        for study in Study.objects.order_by("slug"):
            rebuild(study)
            self.stdout.write(f"Rebuilt the queues of {study.slug}.")

from celery.signals import task_prerun
from django.apps import AppConfig
from django.core.signals import request_started

from ecgreview.backup.keys import KeyFollower


class BackupConfig(AppConfig):
    name = "ecgreview.backup"

    def ready(self) -> None:
        follow = KeyFollower()
        request_started.connect(follow, weak=False)
        task_prerun.connect(follow, weak=False)

"""Lines in the log for each job that a worker takes."""

import logging
import time
from contextlib import suppress
from typing import Any
from uuid import UUID

from celery import Task
from celery.signals import task_failure, task_postrun, task_prerun

from annotations.work.models import Failure
from ecgreview import logs
from ecgreview.operations.crashes import count_crash

logger = logging.getLogger("ecgreview.jobs")


def log_jobs() -> None:
    task_prerun.connect(_started)
    task_failure.connect(_failed)
    task_postrun.connect(_ended)


def _started(task: Task, args: list[object], **_: Any) -> None:
    task.request.began = time.monotonic()
    logs.context.set({"job": task.name.rpartition(".")[2], "id": _id(args[0]) if args else None})
    logger.info("Job started")


def _failed(exception: BaseException, **_: Any) -> None:
    logger.error("Job crashed", exc_info=exception)
    count_crash(Failure.Work.JOB, exception)


def _ended(task: Task, **_: Any) -> None:
    logger.info("Job ended", extra={"facts": {"ms": round((time.monotonic() - task.request.began) * 1000)}})
    logs.context.set({})


def _id(argument: object) -> int | UUID | None:
    with suppress(ValueError):
        return argument if isinstance(argument, int) else UUID(str(argument))
    return None

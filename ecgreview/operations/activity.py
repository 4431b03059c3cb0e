"""A line in the log for each request and job, and a count of those that crash."""

import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPMethod
from typing import Any
from uuid import UUID, uuid4

from celery import Task
from celery.signals import task_failure, task_postrun, task_prerun
from django.core.signals import got_request_exception
from django.db import Error, transaction
from django.dispatch import receiver
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.functional import empty

from annotations.work.models import Failure
from annotations.work.outages import is_database_outage
from ecgreview import logs

_requests = logging.getLogger("ecgreview.requests")
_jobs = logging.getLogger("ecgreview.jobs")


class RequestLogMiddleware:
    """Names the route's pattern and never the address, since paths hold links' tokens and queries hold search text."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        began, request_id = time.monotonic(), uuid4().hex[:16]
        outer = logs.context.set({"request": request_id})
        try:
            response = self.get_response(request)
            response["X-Request-ID"] = request_id
            _log_request(request, response.status_code, time.monotonic() - began)
        finally:
            logs.context.reset(outer)
        return response


def log_jobs() -> None:
    task_prerun.connect(_job_started)
    task_failure.connect(_job_failed)
    task_postrun.connect(_job_ended)


@receiver(got_request_exception)
def _keep_crash(request: HttpRequest | None, **_: Any) -> None:
    if request:
        vars(request)["crash"] = sys.exception()


def _log_request(request: HttpRequest, status: int, seconds: float) -> None:
    match, crash = request.resolver_match, vars(request).pop("crash", None)
    if status < 400 and request.path.startswith(("/static/", "/healthz")):
        return
    facts = {
        "method": request.method if request.method in HTTPMethod.__members__ else "other",
        "route": f"/{match.route}" if match else None,
        "status": status,
        "ms": round(seconds * 1000),
        "user": _user_id(request),
    }
    _requests.log(logging.ERROR if status >= 500 else logging.INFO, "Request", extra={"facts": facts})
    if crash:
        _requests.error("Request failed", exc_info=crash)
        _count_crash(Failure.Work.REQUEST, crash)


def _user_id(request: HttpRequest) -> int | None:
    """Only if the request has looked the user up already: the log must not need the database."""
    user = vars(request).get("user")
    return None if user is None or getattr(user, "_wrapped", None) is empty else user.pk


def _job_started(task: Task, args: list[object], **_: Any) -> None:
    task.request.began = time.monotonic()
    logs.context.set({"job": task.name.rpartition(".")[2], "id": _id(args[0]) if args else None})
    _jobs.info("Job started")


def _job_failed(exception: BaseException, **_: Any) -> None:
    _jobs.error("Job crashed", exc_info=exception)
    _count_crash(Failure.Work.JOB, exception)


def _job_ended(task: Task, **_: Any) -> None:
    _jobs.info("Job ended", extra={"facts": {"ms": round((time.monotonic() - task.request.began) * 1000)}})
    logs.context.set({})


def _id(argument: object) -> int | UUID | None:
    with suppress(ValueError):
        return argument if isinstance(argument, int) else UUID(str(argument))
    return None


def _count_crash(work: Failure.Work, error: BaseException) -> None:
    """The log has it too, so nothing is lost if the database cannot take it."""
    if not is_database_outage(error):
        with suppress(Error), transaction.atomic():
            Failure.objects.create(work=work, cause=type(error).__name__[:100])

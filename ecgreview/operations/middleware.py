"""A line in the log for each request."""

import logging
import sys
import time
from collections.abc import Callable
from http import HTTPMethod
from typing import Any
from uuid import uuid4

from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils.functional import empty

from annotations.work.models import Failure
from ecgreview import logs
from ecgreview.operations.crashes import count_crash

logger = logging.getLogger("ecgreview.requests")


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
            _log(request, response.status_code, time.monotonic() - began)
        finally:
            logs.context.reset(outer)
        return response


@receiver(got_request_exception)
def _keep_crash(request: HttpRequest | None, **_: Any) -> None:
    if request:
        vars(request)["crash"] = sys.exception()


def _log(request: HttpRequest, status: int, seconds: float) -> None:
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
    logger.log(logging.ERROR if status >= 500 else logging.INFO, "Request", extra={"facts": facts})
    if crash:
        logger.error("Request failed", exc_info=crash)
        count_crash(Failure.Work.REQUEST, crash)


def _user_id(request: HttpRequest) -> int | None:
    """Only if the request has looked the user up already: the log must not need the database."""
    user = vars(request).get("user")
    return None if user is None or getattr(user, "_wrapped", None) is empty else user.pk

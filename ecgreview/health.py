"""What a container's health checks ask."""

import socket

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from annotations.errors import Refusal
from annotations.studies.models import Study
from annotations.work.models import Worker


@login_not_required
def check(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return HttpResponse("The database cannot be reached.\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")


def check_worker() -> None:
    """A container has a host name of its own, so there this is about its one worker."""
    here = Worker.objects.alive().for_the_site().filter(host=socket.gethostname())
    if not here.exists():
        raise Refusal("No worker on this machine has a heartbeat.")
    if not here.filter(hears_broker=True).exists():
        raise Refusal("The worker cannot reach Redis.")

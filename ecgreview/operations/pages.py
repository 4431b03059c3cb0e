"""The administrator's page of workers, and the address that a container's health check asks."""

from datetime import timedelta
from importlib.metadata import version

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from annotations.accounts.access import SignedInRequest, admin_required
from annotations.studies.models import Study
from annotations.work.models import Failure, Worker
from ecgreview.operations.presence import absence
from ecgreview.operations.status import queues, recent_failures, services

_GONE_SHOWN_FOR = timedelta(days=1)
_MOST_GONE = 5


@admin_required
def workers(request: SignedInRequest) -> HttpResponse:
    alive = Worker.objects.alive().order_by("started_at")
    finished = Q(kind=Worker.Kind.COMMAND, stopped=True)
    gone = Worker.objects.filter(seen_at__gt=timezone.now() - _GONE_SHOWN_FOR).exclude(finished | Q(pk__in=alive))
    context = {
        "workers": [*alive, *gone.order_by("-seen_at")[:_MOST_GONE]],
        "absence": absence(),
        "has_broker": bool(settings.REDIS_URL),
        "version": version("ecgreview"),
        "services": services(),
        "queues": queues(),
        "failures": recent_failures(),
        "days": Failure.KEPT.days,
    }
    return render(request, "operations/workers.html", context)


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return HttpResponse("The database cannot be reached.\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")


app_name = "operations"
urlpatterns = [path("workers/", workers, name="workers")]

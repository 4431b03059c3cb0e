"""The OpenAPI schema, and the page that shows it. Neither holds anything of a study, so both are open to all."""

from functools import cache
from typing import Any

from csp.decorators import csp_update
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render


@login_not_required
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(document())


@login_not_required
@csp_update({"img-src": ["data:"]})  # Swagger UI's stylesheet holds its icons.
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")


@cache
def document() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    generated: dict[str, Any] = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return generated

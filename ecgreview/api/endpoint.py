"""What all views of the API share: membership, validation, and the description in the schema."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.cache import cache
from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema
from rest_framework.exceptions import PermissionDenied
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.views import APIView

from annotations.accounts.models import User
from annotations.studies import audit
from ecgreview.api.errors import Error
from ecgreview.api.inputs import Input
from ecgreview.api.models import Token

Handler = Callable[..., HttpResponseBase]

_EXPORT_LOGGED_EVERY_SECONDS = 3600
_TOO_LONG = OpenApiResponse(str, "The web server refuses an address of more than 8,000 characters or so.")


class _WhateverIsAccepted(DefaultContentNegotiation):
    """Each route has one kind of reply, so `Accept: text/csv` need not be refused for not being JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Endpoint(APIView):
    content_negotiation_class = _WhateverIsAccepted
    http_method_names = ["get", "post"]
    query: dict[str, Any]
    body: dict[str, Any]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        assert isinstance(request.auth, Token)
        self.token: Token = request.auth
        self.user: User = self.token.user


class StudyEndpoint(Endpoint):
    """As `member_required`: others get 404, site administrators included."""

    for_leads = True

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        member = self.user.memberships.current().select_related("study").filter(study__slug=kwargs["study"]).first()
        if member is None:
            raise Http404
        if self.for_leads and not member.is_lead:
            raise PermissionDenied("This is for the study's leads.")
        self.member, self.study = member, member.study

    def log_export(self, table: str) -> None:
        """Once an hour for each token and table, however many pages a script reads."""
        key = f"api-export:{self.token.digest}:{self.study.pk}:{table}"
        if not cache.get(key):
            audit.record(self.study, self.user, "table.exported", self.study, table=table, token=self.token.pk)
            cache.set(key, True, _EXPORT_LOGGED_EVERY_SECONDS)


def operation(
    name: str,
    reply: Any,
    *,
    query: type[Input] = Input,
    body: type[Input] = Input,
    status: int = 200,
    media_types: tuple[str, ...] = ("application/json",),
) -> Callable[[Handler], Handler]:
    """Declare a view's method. The one declaration checks the request and writes the schema, so they cannot differ.

    The method finds `self.query` and `self.body`, and is given the address's arguments other than the study.
    The first line of its docstring is the summary.
    """

    def decorate(method: Handler) -> Handler:
        @wraps(method)
        def checked(self: Endpoint, request: Request, study: str = "", **arguments: Any) -> HttpResponseBase:
            writes = request.method not in SAFE_METHODS
            if writes and self.token.read_only:
                raise PermissionDenied("This token can only read.")
            self.query, self.body = query.read(request.query_params), body.read(request.data) if writes else {}
            return method(self, **arguments)

        summary, _, description = (method.__doc__ or "").partition("\n\n")
        return extend_schema(
            operation_id=name,
            summary=summary.removesuffix("."),
            description="\n".join(line.strip() for line in description.splitlines()),
            parameters=[] if query is Input else [query],
            request=None if body is Input else body,
            examples=[OpenApiExample("Example", body.example, request_only=True)] if body.example else [],
            responses={(status, *media_types): reply, (414, "text/html"): _TOO_LONG, "4XX": Error},
        )(checked)

    return decorate

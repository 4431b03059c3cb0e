"""What all views of the API share: membership, blinding, validation, paging, and the description in the schema."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404
from django.http.response import HttpResponseBase
from django.template.defaultfilters import pluralize
from drf_spectacular.utils import OpenApiExample, OpenApiResponse, extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotations.accounts.models import Token, User
from annotations.cases.models import Case, Exposure
from annotations.studies import audit
from ecgreview.api.errors import Error, Refused
from ecgreview.api.inputs import Input, Paged
from evaluations.grading.revealing import unblind
from evaluations.results.scoring.scope import Scope, in_small_groups

Handler = Callable[..., HttpResponseBase]

_TOO_LONG = OpenApiResponse(str, "The web server refuses an address of more than 8,000 characters or so.")


class _WhateverIsAccepted(DefaultContentNegotiation):
    """Each route has one kind of reply, so `Accept: text/csv` need not be refused for not being JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class _Pagination(PageNumberPagination):
    """Goes by a checked `Paged` query. By itself, DRF would take a bad page size for the usual one."""

    def __init__(self, query: dict[str, Any]) -> None:
        self.page_size, self._number = query["page_size"], int(query["page"])

    def get_page_number(self, request: Request, paginator: Paginator[Any]) -> int:
        if self._number > paginator.num_pages:
            raise NotFound(f"The last page is {paginator.num_pages}.")
        return self._number

    def get_paginated_response(self, data: object) -> Response:
        assert self.page is not None
        return Response({"count": self.page.paginator.count, "next": self.get_next_link(), "results": data})


class ApiEndpoint(APIView):
    content_negotiation_class = _WhateverIsAccepted
    http_method_names = ["get", "post"]
    query: dict[str, Any]
    body: dict[str, Any]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        assert isinstance(request.auth, Token)
        self.token: Token = request.auth
        self.user: User = self.token.user

    @property
    def filters(self) -> dict[str, Any]:
        return {name: value for name, value in self.query.items() if name not in Paged._declared_fields}

    def page(self, entries: Any, describe: Callable[[Any], object]) -> Response:
        """The page that a `Paged` query asks for. The entries, a query or a list, must be in a fixed order."""
        pages = _Pagination(self.query)
        return pages.get_paginated_response(describe(pages.paginate_queryset(entries, self.request)))


class StudyEndpoint(ApiEndpoint):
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

    def reveal(self, cases: QuerySet[Case], kinds: Collection[Exposure.Kind]) -> None:
        """Record the exposure, or refuse. `cases` are all that the query could match: an absent row tells as much."""
        if at_stake := unblind(self.member, cases, kinds, confirmed=self.query["unblind"]):
            raise Refused(_warning(*at_stake), "would_unblind", **at_stake._asdict())

    def reveal_small_groups(self, scope: Scope) -> None:
        if few := in_small_groups(self.study, scope):
            self.reveal(self.study.cases.filter(pk__in=few), list(Exposure.Kind))

    @property
    def by_token(self) -> dict[str, object]:
        """For the details of an audit entry."""
        return {"token": self.token.pk, "token_name": self.token.name}

    def log_export(self, table: str, rows: int) -> None:
        audit.record(self.study, self.user, "table.exported", self.study, table=table, rows=rows, **self.by_token)


@extend_schema_serializer(many=False)
class Page(serializers.Serializer[Any]):
    count = serializers.IntegerField(help_text="On all pages together.")
    next = serializers.CharField(allow_null=True, help_text="The address of the next page.")


def operation(
    name: str,
    reply: Any,
    *,
    query: type[Input] = Input,
    body: type[Input] = Input,
    status: int = 200,
    media_types: tuple[str, ...] = ("application/json",),
    tag: str = "",
) -> Callable[[Handler], Handler]:
    """Declare a view's method. The one declaration checks the request and writes the schema, so they cannot differ.

    The method finds `self.query` and `self.body`, and is given the address's arguments other than the study.
    The first line of its docstring is the summary, and the tag is by default its module's name.
    """

    def decorate(method: Handler) -> Handler:
        @functools.wraps(method)
        def checked(self: ApiEndpoint, request: Request, study: str = "", **arguments: Any) -> HttpResponseBase:
            writes = request.method not in SAFE_METHODS
            if writes and self.token.read_only:
                raise PermissionDenied("This token can only read.")
            self.query, self.body = query.read(request.query_params), body.read(request.data) if writes else {}
            return method(self, **arguments)

        summary, _, description = (method.__doc__ or "").partition("\n\n")
        return extend_schema(
            operation_id=name,
            tags=[tag or method.__module__.rpartition(".")[2].title()],
            summary=summary.removesuffix("."),
            description="\n".join(line.strip() for line in description.splitlines()),
            parameters=[] if query is Input else [query],
            request=None if body is Input else body,
            examples=[OpenApiExample("Example", body.example, request_only=True)] if body.example else [],
            responses={(status, *media_types): reply, (414, "text/html"): _TOO_LONG, "4XX": Error},
        )(checked)

    return decorate


@functools.cache
def page_of(entry: type[serializers.Serializer[Any]]) -> type[Page]:
    """For the schema."""
    return type(f"{entry.__name__.removesuffix('Serializer')}Page", (Page,), {"results": entry(many=True)})


def many(serializer: type[serializers.Serializer[Any]]) -> Callable[[list[Any]], object]:
    return lambda entries: serializer(entries, many=True).data


def _warning(to_read: int, to_grade: int, to_answer: int) -> str:
    shown = {
        f"answers to {to_read:,} case{pluralize(to_read)} that you have yet to read": to_read,
        f"which model said what on {to_grade:,} case{pluralize(to_grade)} that you may yet grade": to_grade,
        f"answers to {to_answer:,} case{pluralize(to_answer)} that you could then not answer in your group": to_answer,
    }
    return (
        f"This shows {', and '.join(what for what, count in shown.items() if count)}. Add unblind=true to go on. "
        "What you do on those cases afterwards is then marked as not blind."
    )

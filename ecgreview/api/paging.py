"""Lists come a page at a time, in a fixed order, each page with the address of the next."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.core.paginator import EmptyPage, Paginator
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.utils.urls import replace_query_param

from ecgreview.api.endpoint import Endpoint
from ecgreview.api.inputs import Input

T = TypeVar("T")


class Sized(Input):
    page_size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


class Paged(Sized):
    page = serializers.IntegerField(min_value=1, max_value=10**9, default=1)


@extend_schema_serializer(many=False)
class Page(serializers.Serializer[Any]):
    count = serializers.IntegerField(help_text="On all pages together.")
    next = serializers.CharField(allow_null=True, help_text="The address of the next page.")


@cache
def page_of(entry: type[serializers.Serializer[Any]]) -> type[Page]:
    """For the schema."""
    return type(f"{entry.__name__.removesuffix('Serializer')}Page", (Page,), {"results": entry(many=True)})


def turn_to(view: Endpoint, entries: Sequence[T] | QuerySet[Any, T]) -> tuple[list[T], dict[str, object]]:
    """The entries on the page that a `Paged` query asks for, and the rest of the reply."""
    pages = Paginator(entries, view.query["page_size"])
    try:
        page = pages.page(view.query["page"])
    except EmptyPage:
        raise NotFound(f"The last page is {pages.num_pages}.") from None
    following = address_with(view, "page", page.number + 1) if page.has_next() else None
    return list(page), {"count": pages.count, "next": following}


def filters_of(view: Endpoint) -> dict[str, Any]:
    return {name: value for name, value in view.query.items() if name not in Paged._declared_fields}


def address_with(view: Endpoint, name: str, value: object) -> str:
    return replace_query_param(view.request.build_absolute_uri(), name, str(value))

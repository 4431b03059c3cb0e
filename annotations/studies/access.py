from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.http.response import HttpResponseBase

from annotations.accounts.access import SignedInRequest, View
from annotations.studies.models import Member, Role, Study
from annotations.work.queries import fetch_first


class StudyRequest(SignedInRequest):
    study: Study
    member: Member


def member_required(*roles: Role) -> Callable[[View], View]:
    """Admit members of the study in the URL who hold any of `roles`, or any member if none is named.

    Others get 404, so that they cannot learn which studies exist. Site administrators are no exception.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: StudyRequest, study: str, **arguments: Any) -> HttpResponseBase:
            if (member := fetch_first(_membership, request.user.pk, study)) is None:
                raise Http404
            member.user = request.user
            request.member, request.study = member, member.study
            if roles and not set(roles) & set(request.member.roles):
                raise PermissionDenied(f"This page is for the study's {' and '.join(f'{role}s' for role in roles)}.")
            return view(request, **arguments)

        return checked

    return decorate


def _membership(user: int, slug: str) -> QuerySet[Member]:
    return Member.objects.current().filter(user=user, study__slug=slug).select_related("study")

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from annotations.accounts.access import SignedInRequest, View
from annotations.studies.models import Member, Role, Study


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
            members = Member.objects.select_related("study")
            member = get_object_or_404(members, user=request.user.pk, study__slug=study, removed_at=None)
            member.user = request.user
            request.member, request.study = member, member.study
            if roles and not set(roles) & set(request.member.roles):
                raise PermissionDenied(f"This page is for the study's {' and '.join(f'{role}s' for role in roles)}.")
            return view(request, **arguments)

        return checked

    return decorate

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404
from django.http.response import HttpResponseBase

from annotations.accounts.access import SignedInRequest, View
from annotations.studies.models import Member, Role, Study
from annotations.work import sql

_MEMBERSHIP = """FROM studies_member m JOIN studies_study s ON s.id = m.study_id
    WHERE m.user_id = %s AND s.slug = %s AND m.removed_at IS NULL"""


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
            if not (found := sql.select(_MEMBERSHIP, [request.user.pk, study], m=Member, s=Study)):
                raise Http404
            member = found[0][0]
            member.user, member.study = request.user, found[0][1]
            request.member, request.study = member, member.study
            if roles and not set(roles) & set(request.member.roles):
                raise PermissionDenied(f"This page is for the study's {' and '.join(f'{role}s' for role in roles)}.")
            return view(request, **arguments)

        return checked

    return decorate

"""Figures end nobody's blindness, unless they rest on so few cases that each one's answers show through."""

from collections.abc import Iterable

from django.http import HttpResponse

from annotations.cases.models import Exposure
from annotations.studies.access import StudyRequest
from evaluations.grading.revealing import reveal
from evaluations.results.scope import Scope

FEWEST_CASES = 5


def reveal_small(request: StudyRequest, scopes: Iterable[Scope]) -> HttpResponse | None:
    """As `reveal`, for the cases of those subgroups that have too few."""
    if not (narrowed := [scope for scope in scopes if scope.subgroups]):
        return None
    cases = list(request.study.cases.filter(exclusion="").values_list("pk", "metadata"))
    groups = ([pk for pk, metadata in cases if scope.admits(metadata)] for scope in narrowed)
    few = [pk for group in groups if len(group) < FEWEST_CASES for pk in group]
    return reveal(request, request.study.cases.filter(pk__in=few), list(Exposure.Kind)) if few else None

"""Figures end nobody's blindness, unless they rest on so few cases that each one's answers show through."""

from collections.abc import Mapping

from django.http import HttpResponse

from annotations.cases.models import Exposure
from annotations.studies.access import StudyRequest
from annotations.studies.models import Study
from evaluations.grading.pages.revealing import reveal
from evaluations.results.scope import Scope, Subgroup
from evaluations.stats.intervals import TOO_FEW_PATIENTS


def reveal_small(
    request: StudyRequest, scope: Scope, sizes: Mapping[Subgroup, int] | None = None
) -> HttpResponse | None:
    few = in_small_groups(request.study, scope, sizes)
    return reveal(request, request.study.cases.filter(pk__in=few), list(Exposure.Kind)) if few else None


def in_small_groups(study: Study, scope: Scope, sizes: Mapping[Subgroup, int] | None = None) -> list[int]:
    """The cases of a scope that has too few, and of such parts of it.

    `sizes` are the subgroups that are shown side by side, each with its number of cases in the whole study.
    """
    parts = [scope.within(group) for group, size in (sizes or {}).items() if scope.subgroups or size < TOO_FEW_PATIENTS]
    if not (narrowed := [each for each in (scope, *parts) if each.subgroups]):
        return []
    cases = list(study.cases.filter(exclusion="").values_list("pk", "metadata"))
    groups = ([pk for pk, metadata in cases if each.admits(metadata)] for each in narrowed)
    return [pk for group in groups if len(group) < TOO_FEW_PATIENTS for pk in group]

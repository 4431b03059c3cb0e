"""The gate in front of every page and download that would end someone's blindness."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotations.cases.exposure import expose
from annotations.cases.models import Case, Exposure
from annotations.reads.assignment import left_to_read
from annotations.studies.access import StudyRequest
from evaluations.grading.backlog import Backlog


def reveal(request: StudyRequest, cases: QuerySet[Case], kinds: Collection[Exposure.Kind]) -> HttpResponse | None:
    """Record the exposure and return None, or return what the view must answer instead.

    A member who has these cases still to read or grade is first warned, on a page that posts back to the same address.
    """
    if request.method != "POST":
        to_read, to_grade = (_at_stake(request, cases, kind) if kind in kinds else 0 for kind in Exposure.Kind)
        if to_read or to_grade:
            return render(request, "grading/reveal.html", {"to_read": to_read, "to_grade": to_grade})
    expose(request.member, cases.values_list("pk", flat=True), kinds)
    return redirect(request.get_full_path()) if request.method == "POST" else None


def _at_stake(request: StudyRequest, cases: QuerySet[Case], kind: Exposure.Kind) -> int:
    member = request.member
    if kind == Exposure.Kind.ANSWERS and member.is_reader:
        waiting = left_to_read(member).values_list("case")
    elif kind == Exposure.Kind.MODELS and member.is_grader:
        waiting = Backlog(request.study).due(member).values_list("item__case")
    else:
        return 0
    seen = member.exposures.filter(kind=kind).values("case")
    return Case.objects.filter(pk__in=cases.values("pk")).filter(pk__in=waiting).exclude(pk__in=seen).count()

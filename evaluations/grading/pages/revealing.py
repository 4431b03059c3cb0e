"""The gate in front of every page and download that would end someone's blindness."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotations.cases.exposure import expose
from annotations.cases.models import Case, Exposure
from annotations.reads.order import left_to_read
from annotations.studies.access import StudyRequest
from annotations.studies.models import Member
from evaluations.grading.order import due_from, open_to_senior
from evaluations.runs.models import Response


def reveal(request: StudyRequest, cases: QuerySet[Case], kinds: Collection[Exposure.Kind]) -> HttpResponse | None:
    """Record the exposure and return None, or return what the view must answer instead.

    A member who has these cases still to read or grade is first warned, on a page that posts back to the same address.
    """
    if request.method != "POST":
        to_read, to_grade = (at_stake(request.member, cases, kind) if kind in kinds else 0 for kind in Exposure.Kind)
        if to_read or to_grade:
            return render(request, "grading/reveal.html", {"to_read": to_read, "to_grade": to_grade})
    for kind in kinds:
        # Where no model has been asked, there is no name to see, and later grades are still blind.
        shown = (
            cases.filter(Exists(Response.objects.filter(item__case=OuterRef("pk"))))
            if kind == Exposure.Kind.MODELS
            else cases
        )
        expose(request.member, shown.values_list("pk", flat=True), [kind])
    return redirect(request.get_full_path()) if request.method == "POST" else None


def at_stake(member: Member, cases: QuerySet[Case], kind: Exposure.Kind) -> int:
    """How many of these cases the member could still read or grade blind."""
    if kind == Exposure.Kind.ANSWERS and member.is_reader:
        waiting = left_to_read(member).values_list("case", flat=True)
    elif kind == Exposure.Kind.MODELS and (member.is_grader or member.is_senior):
        wanted = (due_from(member) if member.is_grader else Q()) | (open_to_senior(member) if member.is_senior else Q())
        waiting = member.study.grading_entries.filter(wanted).values_list("case", flat=True)
    else:
        return 0
    seen = member.exposures.filter(kind=kind, case=OuterRef("case"))
    return waiting.filter(~Exists(seen), case__in=cases.values("pk")).distinct().count()

"""The gate in front of every page and download that would end someone's blindness."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotations.cases.models import Case, Exposure
from annotations.studies.access import StudyRequest
from evaluations.grading.revealing import unblind


def reveal(request: StudyRequest, cases: QuerySet[Case], kinds: Collection[Exposure.Kind]) -> HttpResponse | None:
    """Record the exposure and return None, or return what the view must answer instead.

    A member who has these cases still to read or grade is first warned, on a page that posts back to the same address.
    """
    if at_stake := unblind(request.member, cases, kinds, confirmed=request.method == "POST"):
        return render(request, "grading/reveal.html", at_stake._asdict())
    return redirect(request.get_full_path()) if request.method == "POST" else None

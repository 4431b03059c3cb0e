from django.http import HttpResponse
from django.shortcuts import render

from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.results.dashboard import build_dashboard
from evaluations.stats.intervals import FEW_PATIENTS, TOO_FEW_PATIENTS


@member_required(Role.LEAD)
def dashboard(request: StudyRequest) -> HttpResponse:
    """It shows only aggregates, so it ends nobody's blindness to a case."""
    context = {"dashboard": build_dashboard(request.study), "few": FEW_PATIENTS, "too_few": TOO_FEW_PATIENTS}
    return render(request, "results/dashboard.html", context)

from django.http import HttpResponse
from django.shortcuts import render

from annotations.reads.models import Reference
from annotations.reads.settlement import sources_of
from annotations.studies.access import StudyRequest, member_required
from annotations.studies.models import Role
from evaluations.results.dashboard import build_dashboard
from evaluations.runs.models import RunTask
from evaluations.stats.intervals import FEW_PATIENTS, TOO_FEW_PATIENTS


@member_required(Role.LEAD)
def dashboard(request: StudyRequest) -> HttpResponse:
    """It shows only aggregates, so it ends nobody's blindness to a case."""
    outdated = RunTask.objects.counting().outdated().filter(run__study=request.study)
    context = {
        "dashboard": build_dashboard(request.study),
        "few": FEW_PATIENTS,
        "too_few": TOO_FEW_PATIENTS,
        "sources": {Reference.Source(source).label: n for source, n in sources_of(request.study).items()},
        "outdated": outdated.select_related("task", "run__model"),
    }
    return render(request, "results/dashboard.html", context)

from django.urls import include, path

from evaluations.results.pages import (
    agreement,
    breakdowns,
    clinicians,
    dashboard,
    development,
    downloads,
    graders,
    judge,
    key_points,
    model,
    planner,
    preferences,
    protocol,
    report,
    responses,
    safety,
    task,
    versions,
)

_results = [
    path("", dashboard.dashboard, name="dashboard"),
    path("tasks/", dashboard.tasks, name="tasks"),
    path("tasks/<slug:slug>/", task.task, name="task"),
    path("models/", model.model, name="model"),
    path("models/runs/", versions.versions, name="versions"),
    path("models/runs/changed/", versions.changed, name="changed"),
    path("clinicians/", clinicians.clinicians, name="clinicians"),
    path("safety/", safety.safety, name="safety"),
    path("safety/reviews/", safety.reviews, name="reviews"),
    path("conditions/", breakdowns.conditions, name="conditions"),
    path("cost/", breakdowns.cost, name="cost"),
    path("subgroups/", breakdowns.subgroups, name="subgroups"),
    path("responses/", responses.responses, name="responses"),
]
_raters = [
    path("agreement/", agreement.agreement, name="agreement"),
    path("agreement/<int:field_id>/", agreement.field, name="field"),
    path("graders/", graders.graders, name="graders"),
    path("judge/", judge.judge, name="judge"),
    path("judge/disagreements/", judge.differences, name="disagreements"),
    path("key-points/", key_points.key_points, name="key_points"),
    path("key-points/<int:point_id>/", key_points.key_point, name="key_point"),
    path("preferences/", preferences.ratings, name="preferences"),
]
_figures = [path("<slug:name>.<slug:extension>", downloads.image, name="image")]
_exports = [
    path("", downloads.list_tables, name="list"),
    path("workbook.xlsx", downloads.workbook, name="workbook"),
    path("<slug:table>.csv", downloads.download, name="download"),
]
_report = [
    path("snapshots/", report.index, name="index"),
    path("report/", report.live, name="live"),
    path("report/manuscript.zip", report.download_manuscript, name="manuscript"),
    path("snapshots/<int:snapshot_id>/manuscript.zip", report.download_manuscript, name="frozen_manuscript"),
    path("snapshots/freeze/", report.freeze, name="freeze"),
    path("snapshots/<int:snapshot_id>/report/", report.frozen_report, name="frozen"),
    path("snapshots/<int:snapshot_id>/workbook.xlsx", report.frozen_table, name="workbook"),
    path("snapshots/<int:snapshot_id>/<slug:table>.csv", report.frozen_table, name="table"),
]
_plan = [
    path("", planner.planner, name="planner"),
    path("protocol/", protocol.protocol, name="protocol"),
    path("protocol/amend/", protocol.amend, name="amend"),
    path("development/", development.development, name="development"),
    path("development/runs/<int:run_id>/grade/", development.grade, name="grade"),
]
urlpatterns = [
    path("plan/", include((_plan, "plan"))),
    path("results/", include((_results, "results"))),
    path("results/", include((_raters, "raters"))),
    path("results/figures/", include((_figures, "figures"))),
    path("exports/", include((_exports, "exports"))),
    path("", include((_report, "report"))),
]

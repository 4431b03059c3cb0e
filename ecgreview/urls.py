from django.urls import include, path

from ecgreview import health

STUDY = "studies/<slug:study>/"

urlpatterns = [
    path("healthz", health.check, name="health"),
    path("account/", include("annotations.accounts.urls")),
    path("demo/", include("ecgreview.demo.urls")),
    path("", include("ecgreview.api.urls")),
    path("", include("ecgreview.operations.urls")),
    path("", include("ecgreview.people.urls")),
    path("", include("ecgreview.audit.urls")),
    path("", include("ecgreview.home.urls")),
    path("", include("annotations.studies.urls")),
    path("", include("ecgreview.runs.urls")),
    path(STUDY, include("annotations.cases.urls")),
    path(STUDY, include("annotations.reads.urls")),
    path(STUDY, include("annotations.reads.reading_urls")),
    path(STUDY, include("ecgreview.authoring.urls")),
    path(STUDY, include("ecgreview.builder.urls")),
    path(STUDY, include("evaluations.grading.urls")),
    path(STUDY, include("evaluations.runs.condition_urls")),
    path(STUDY, include("evaluations.desk.urls")),
    path(STUDY, include("evaluations.grading.lead_urls")),
    path(STUDY, include("evaluations.grading.judge.urls")),
    path(STUDY, include("evaluations.encoders.embeddings.urls")),
    path(STUDY, include("evaluations.results.encoders.urls")),
    path(STUDY, include("evaluations.results.urls")),
    path(STUDY, include("evaluations.results.raters.urls")),
    path(STUDY, include("evaluations.results.exports.urls")),
    path(STUDY, include("evaluations.results.report.urls")),
    path(STUDY, include("evaluations.results.figures.urls")),
    path(STUDY, include("ecgreview.imports.urls")),
    path(STUDY, include("ecgreview.casebook.urls")),
]

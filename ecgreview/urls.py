from django.urls import include, path

from ecgreview import health

STUDY = "studies/<slug:study>/"

urlpatterns = [
    path("healthz", health.check, name="health"),
    path("demo/", include("ecgreview.demo.urls")),
    path("", include("ecgreview.api.urls")),
    path("", include("ecgreview.operations.pages")),
    path("", include("annotations.accounts.pages.urls")),
    path("", include("ecgreview.home.urls")),
    path("", include("annotations.studies.pages.urls")),
    path("", include("evaluations.runs.pages.urls")),
    path(STUDY, include("annotations.cases.pages.urls")),
    path(STUDY, include("annotations.reads.pages.urls")),
    path(STUDY, include("evaluations.grading.pages.urls")),
    path(STUDY, include("evaluations.encoders.pages.urls")),
    path(STUDY, include("evaluations.results.pages.urls")),
    path(STUDY, include("ecgreview.imports.pages.urls")),
]

from django.urls import URLPattern, URLResolver, include, path, re_path

from ecgreview.api import errors, schema
from ecgreview.api.resources import cases, imports, runs, studies, tables

_OF_STUDY = [
    path("", studies.OneStudy.as_view(), name="study"),
    path("tasks/", studies.Tasks.as_view(), name="tasks"),
    path("cases/", cases.Cases.as_view(), name="cases"),
    path("cases/<int:case>/", cases.OneCase.as_view(), name="case"),
    path("attachments/<slug:sha256>/", cases.File.as_view(), name="attachment"),
    path("imports/", imports.Imports.as_view(), name="imports"),
    path("imports/<uuid:batch>/", imports.OneImport.as_view(), name="import"),
    path("imports/<uuid:batch>/outcomes/", imports.ImportOutcomes.as_view(), name="outcomes"),
    path("imports/<uuid:batch>/resume/", imports.ResumeImport.as_view(), name="resume_import"),
    path("imports/<uuid:batch>/discard/", imports.DiscardImport.as_view(), name="discard_import"),
    path("models/", runs.Models.as_view(), name="models"),
    path("runs/", runs.Runs.as_view(), name="runs"),
    path("runs/estimate/", runs.EstimateRun.as_view(), name="estimate"),
    path("runs/<int:run>/", runs.OneRun.as_view(), name="run"),
    path("runs/<int:run>/cap/", runs.CapRun.as_view(), name="cap_run"),
    path("runs/<int:run>/<slug:step>/", runs.SteerRun.as_view(), name="steer_run"),
    *(path(f"{table}/", view.as_view(), name=table) for table, view in tables.VIEWS.items()),
    path("tables/<slug:table>.csv", tables.Download.as_view(), name="table"),
]
_VERSION_1: list[URLPattern | URLResolver] = [
    path("token/", studies.OwnToken.as_view(), name="token"),
    path("studies/", studies.Studies.as_view(), name="studies"),
    path("studies/<slug:study>/", include(_OF_STUDY)),
    re_path("", errors.no_such_address, name="unknown"),
]

urlpatterns = [
    path("api/", schema.reference, name="api_reference"),
    path("api/v1/openapi.json", schema.schema, name="api_schema"),
    path("api/v1/", include((_VERSION_1, "api"))),
]

from django.urls import path

from ecgreview.runs.views import allowing, catalogue, launching, responses, runs

RUNS = "studies/<slug:study>/runs/"

app_name = "runs"
urlpatterns = [
    path("models/", catalogue.models, name="models"),
    path("models/new/", catalogue.edit_model, name="add_model"),
    path("models/<int:model_id>/", catalogue.edit_model, name="edit_model"),
    path(RUNS, runs.runs, name="list"),
    path(f"{RUNS}models/<int:model_id>/allow/", allowing.confirm, name="allow"),
    path(f"{RUNS}models/<int:model_id>/withdraw/", allowing.take_back, name="withdraw"),
    path(f"{RUNS}launch/", launching.review, name="launch"),
    path(f"{RUNS}launch/trial/", launching.trial, name="trial"),
    path(f"{RUNS}<int:run_id>/", runs.run, name="run"),
    path(f"{RUNS}<int:run_id>/pause/", runs.pause, name="pause"),
    path(f"{RUNS}<int:run_id>/resume/", runs.resume, name="resume"),
    path(f"{RUNS}<int:run_id>/retry/", runs.retry, name="retry"),
    path(f"{RUNS}<int:run_id>/cancel/", runs.cancel, name="cancel"),
    path(f"{RUNS}<int:run_id>/cap/", runs.cap, name="cap"),
    path(f"{RUNS}<int:run_id>/extend/", runs.extend, name="extend"),
    path(f"{RUNS}<int:run_id>/pick/", runs.pick, name="pick"),
    path(f"{RUNS}<int:run_id>/responses/", responses.responses, name="responses"),
    path(f"{RUNS}responses/<int:response_id>/", responses.response, name="response"),
]

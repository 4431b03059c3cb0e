from django.urls import path

from evaluations.runs.views import catalogue, runs

app_name = "runs"
urlpatterns = [
    path("models/", catalogue.models, name="models"),
    path("models/new/", catalogue.edit_model, name="add_model"),
    path("models/<int:model_id>/", catalogue.edit_model, name="edit_model"),
    path("studies/<slug:study>/runs/", runs.runs, name="list"),
    path("studies/<slug:study>/runs/<int:run_id>/", runs.run, name="run"),
    path("studies/<slug:study>/runs/<int:run_id>/pause/", runs.pause, name="pause"),
    path("studies/<slug:study>/runs/<int:run_id>/resume/", runs.resume, name="resume"),
    path("studies/<slug:study>/runs/<int:run_id>/pick/", runs.pick, name="pick"),
]

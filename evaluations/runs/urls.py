from django.urls import path

from evaluations.runs import views

app_name = "runs"
urlpatterns = [
    path("models/", views.models, name="models"),
    path("models/new/", views.edit_model, name="add_model"),
    path("models/<int:model_id>/", views.edit_model, name="edit_model"),
    path("studies/<slug:study>/runs/", views.runs, name="list"),
    path("studies/<slug:study>/runs/<int:run_id>/", views.run, name="run"),
    path("studies/<slug:study>/runs/<int:run_id>/pause/", views.pause, name="pause"),
    path("studies/<slug:study>/runs/<int:run_id>/resume/", views.resume, name="resume"),
    path("studies/<slug:study>/runs/<int:run_id>/pick/", views.pick, name="pick"),
]

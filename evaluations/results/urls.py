from django.urls import path

from evaluations.results import views

app_name = "results"
urlpatterns = [path("results/", views.dashboard, name="dashboard")]

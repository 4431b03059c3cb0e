from django.urls import path

from ecgreview.audit import views

app_name = "audit"
urlpatterns = [
    path("log/", views.site_log, name="site"),
    path("log.csv", views.site_csv, name="site_csv"),
    path("studies/<slug:study>/log/", views.study_log, name="study"),
    path("studies/<slug:study>/log.csv", views.study_csv, name="study_csv"),
]

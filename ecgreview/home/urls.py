from django.urls import path

from ecgreview.home import views

app_name = "home"
urlpatterns = [
    path("", views.studies, name="studies"),
    path("studies/<slug:study>/", views.overview, name="overview"),
    path("studies/<slug:study>/settings/", views.study_settings, name="settings"),
]

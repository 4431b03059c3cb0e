from django.urls import path

from ecgreview.operations import views

app_name = "operations"
urlpatterns = [path("workers/", views.workers, name="workers")]

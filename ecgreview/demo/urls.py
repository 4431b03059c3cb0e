from django.urls import path

from ecgreview.demo import views

app_name = "demo"
urlpatterns = [path("", views.welcome, name="welcome")]

from django.urls import URLPattern

app_name = "grading_plan"
urlpatterns: list[URLPattern] = []

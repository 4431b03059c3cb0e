from django.urls import URLPattern

app_name = "senior"
urlpatterns: list[URLPattern] = []

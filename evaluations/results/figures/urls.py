from django.urls import path

from evaluations.results.figures import views

app_name = "figures"
urlpatterns = [path("results/figures/<slug:name>.<slug:extension>", views.image, name="image")]

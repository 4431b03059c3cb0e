from django.urls import path
from django.views.generic import RedirectView

app_name = "results"
urlpatterns = [path("results/", RedirectView.as_view(url="/"), name="dashboard")]

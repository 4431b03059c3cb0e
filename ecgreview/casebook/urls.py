from django.urls import path
from django.views.generic import RedirectView

app_name = "casebook"
urlpatterns = [path("cases/", RedirectView.as_view(url="/"), name="list")]

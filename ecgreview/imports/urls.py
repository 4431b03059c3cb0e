from django.urls import path
from django.views.generic import RedirectView

app_name = "imports"
urlpatterns = [path("imports/", RedirectView.as_view(url="/"), name="list")]

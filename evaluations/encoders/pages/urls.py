from django.urls import path

from evaluations.encoders.models import Probe
from evaluations.encoders.pages import views

app_name = "encoders"
urlpatterns = [
    path("encoders/", views.page, name="page"),
    path("encoders/split/", views.split, name="split"),
    path("encoders/split/undo/", views.unsplit, name="unsplit"),
    path("encoders/probe/", views.start, {"method": Probe.Method.LINEAR}, name="probe"),
    path("encoders/zero-shot/", views.start, {"method": Probe.Method.ZERO_SHOT}, name="zero_shot"),
    path("encoders/probes/<int:probe_id>/cancel/", views.cancel, name="cancel"),
]

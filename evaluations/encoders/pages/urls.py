from django.urls import include, path

from evaluations.encoders.models import Probe
from evaluations.encoders.pages import embeddings, probes

_encoders = [
    path("encoders/", probes.page, name="page"),
    path("encoders/split/", probes.split, name="split"),
    path("encoders/split/undo/", probes.unsplit, name="unsplit"),
    path("encoders/probe/", probes.start, {"method": Probe.Method.LINEAR}, name="probe"),
    path("encoders/zero-shot/", probes.start, {"method": Probe.Method.ZERO_SHOT}, name="zero_shot"),
    path("encoders/probes/<int:probe_id>/cancel/", probes.cancel, name="cancel"),
]
_embeddings = [
    path("embeddings/", embeddings.index, name="index"),
    path("embeddings/images/", embeddings.images, name="images"),
    path("embeddings/<int:set_id>/progress/", embeddings.progress, name="progress"),
    path("embeddings/<int:set_id>/resume/", embeddings.resume, name="resume"),
    path("embeddings/<int:set_id>/remove/", embeddings.remove, name="remove"),
    path("embeddings/<int:set_id>/labels/", embeddings.labels, name="labels"),
]
urlpatterns = [path("", include((_encoders, "encoders"))), path("", include((_embeddings, "embeddings")))]

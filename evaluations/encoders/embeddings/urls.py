from django.urls import path

from evaluations.encoders.embeddings import views

app_name = "embeddings"
urlpatterns = [
    path("embeddings/", views.index, name="index"),
    path("embeddings/images/", views.images, name="images"),
    path("embeddings/<int:set_id>/progress/", views.progress, name="progress"),
    path("embeddings/<int:set_id>/resume/", views.resume, name="resume"),
    path("embeddings/<int:set_id>/remove/", views.remove, name="remove"),
    path("embeddings/<int:set_id>/labels/", views.labels, name="labels"),
]

from django.urls import path

from evaluations.runs.conditions import views

app_name = "conditions"
urlpatterns = [
    path("conditions/", views.gallery, name="list"),
    path("conditions/<slug:name>/", views.show, name="show"),
    path("conditions/<slug:name>/edit/", views.edit, name="edit"),
    path("conditions/<slug:name>/remove/", views.remove, name="remove"),
    path("new-condition/", views.edit, name="add"),
    path("new-condition/preview/", views.preview, name="preview"),
    path("condition-samples/<int:case_id>/<int:position>/", views.sample, name="sample"),
    path("images/<str:sha256>/", views.image, name="image"),
]

from django.urls import path

from ecgreview.imports.pages import views

app_name = "imports"
urlpatterns = [
    path("imports/", views.batch_list, name="list"),
    path("imports/upload/", views.upload, name="upload"),
    path("imports/announce/", views.announce, name="announce"),
    path("imports/<uuid:batch_id>/receive/", views.receive, name="receive"),
    path("imports/<uuid:batch_id>/complete/", views.complete, name="complete"),
    path("imports/<uuid:batch_id>/", views.batch, name="batch"),
    path("imports/<uuid:batch_id>/sample/", views.sample, name="sample"),
    path("imports/<uuid:batch_id>/choose/", views.choose, name="choose"),
    path("imports/<uuid:batch_id>/progress/", views.progress, name="progress"),
    path("imports/<uuid:batch_id>/report.csv", views.report, name="report"),
    path("imports/<uuid:batch_id>/resume/", views.resume, name="resume"),
    path("imports/<uuid:batch_id>/discard/", views.discard, name="discard"),
]

from django.urls import path

from evaluations.results.report import views

app_name = "report"
urlpatterns = [
    path("snapshots/", views.index, name="index"),
    path("report/", views.live, name="live"),
    path("snapshots/freeze/", views.freeze, name="freeze"),
    path("snapshots/<int:snapshot_id>/report/", views.frozen_report, name="frozen"),
    path("snapshots/<int:snapshot_id>/workbook.xlsx", views.frozen_table, name="workbook"),
    path("snapshots/<int:snapshot_id>/<slug:table>.csv", views.frozen_table, name="table"),
]

from django.urls import path

from evaluations.results.exports import views

app_name = "exports"
urlpatterns = [
    path("exports/", views.list_tables, name="list"),
    path("exports/workbook.xlsx", views.workbook, name="workbook"),
    path("exports/<slug:table>.csv", views.download, name="download"),
]

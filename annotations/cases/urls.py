from django.urls import path

from annotations.cases import views

app_name = "cases"
urlpatterns = [
    path("attachments/<slug:sha256>/", views.attachment, name="attachment"),
    path("attachments/<slug:sha256>/calibration/", views.calibration, name="calibration"),
]

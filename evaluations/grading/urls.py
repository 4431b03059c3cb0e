from django.urls import path

from evaluations.grading import views

app_name = "grading"
urlpatterns = [
    path("grade/", views.next_item, name="next"),
    path("grade/<uuid:draft_id>/", views.grade, name="grade"),
    path("grade/<uuid:draft_id>/save/", views.save, name="save"),
    path("grade/<uuid:draft_id>/skip/", views.skip, name="skip"),
]

from django.urls import path

from evaluations.grading import views

app_name = "grading"
urlpatterns = [
    path("grade/", views.next_item, name="next"),
    path("settle-grades/", views.next_settling, name="next_settling"),
    path("grade/<uuid:draft_id>/", views.grade, name="grade"),
    path("grade/<uuid:draft_id>/save/", views.save, name="save"),
    path("grade/<uuid:draft_id>/skip/", views.skip, name="skip"),
    path("grade/<uuid:draft_id>/challenge/", views.challenge, name="challenge"),
    path("grade/<uuid:draft_id>/ahead/", views.signals_ahead, name="ahead"),
    path("grade/<uuid:draft_id>/shown/", views.shown, name="shown"),
    path("grade/<uuid:draft_id>/shown/<int:condition>/<int:position>/", views.image, name="image"),
]

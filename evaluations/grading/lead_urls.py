from django.urls import path

from evaluations.grading import lead_views

app_name = "grading_plan"
urlpatterns = [
    path("grading/", lead_views.page, name="page"),
    path("grading/runs/", lead_views.choose, name="choose"),
    path("grading/release/<int:member_id>/", lead_views.release, name="release"),
    path("grading/reports/<int:member_id>/", lead_views.enter, name="enter"),
    path("challenges/", lead_views.next_challenge, name="next_challenge"),
    path("challenges/<int:challenge_id>/", lead_views.challenge, name="challenge"),
    path("challenges/<int:challenge_id>/uphold/", lead_views.uphold, name="uphold"),
]

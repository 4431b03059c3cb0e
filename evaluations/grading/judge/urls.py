from django.urls import path

from evaluations.grading.judge import views

app_name = "judge"
urlpatterns = [
    path("judge/", views.page, name="page"),
    path("judge/plan/", views.plan, name="plan"),
    path("judge/prompt/", views.prompt, name="prompt"),
    path("judge/<int:judge_id>/pick/", views.pick, name="pick"),
    path("judge/runs/<int:run_id>/", views.run, name="run"),
    path("judge/runs/<int:run_id>/pause/", views.pause, name="pause"),
    path("judge/runs/<int:run_id>/resume/", views.resume, name="resume"),
    path("judge/runs/<int:run_id>/cancel/", views.cancel, name="cancel"),
    path("judge/calls/<int:call_id>/", views.call, name="call"),
]

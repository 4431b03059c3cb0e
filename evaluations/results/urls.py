from django.urls import path

from evaluations.results.pages import conditions, cost, dashboard, model, responses, subgroups, task

app_name = "results"
urlpatterns = [
    path("results/", dashboard.dashboard, name="dashboard"),
    path("results/tasks/", dashboard.tasks, name="tasks"),
    path("results/tasks/<slug:slug>/", task.task, name="task"),
    path("results/models/", model.model, name="model"),
    path("results/conditions/", conditions.conditions, name="conditions"),
    path("results/cost/", cost.cost, name="cost"),
    path("results/subgroups/", subgroups.subgroups, name="subgroups"),
    path("results/responses/", responses.responses, name="responses"),
]

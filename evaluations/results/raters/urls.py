from django.urls import path

from evaluations.results.raters.pages import agreement, judge, key_points, preferences

app_name = "raters"
urlpatterns = [
    path("results/agreement/", agreement.agreement, name="agreement"),
    path("results/agreement/<int:field_id>/", agreement.field, name="field"),
    path("results/judge/", judge.judge, name="judge"),
    path("results/judge/disagreements/", judge.differences, name="disagreements"),
    path("results/key-points/", key_points.key_points, name="key_points"),
    path("results/key-points/<int:point_id>/", key_points.key_point, name="key_point"),
    path("results/preferences/", preferences.ratings, name="preferences"),
]

from django.urls import path

from ecgreview.home import views, work

app_name = "home"
urlpatterns = [
    path("", views.studies, name="studies"),
    path("studies/<slug:study>/", views.overview, name="overview"),
    path("studies/<slug:study>/alone/", views.alone, name="alone"),
    path("studies/<slug:study>/work/", work.page, name="work"),
    path("studies/<slug:study>/work/deal/", work.deal, name="deal"),
    path("studies/<slug:study>/work/readers/<int:member_id>/", work.share, name="share"),
    path("studies/<slug:study>/work/readers/<int:member_id>/release/", work.release_places, name="release"),
    path("studies/<slug:study>/work/flags/<int:flag_id>/", work.resolve, name="resolve_flag"),
]

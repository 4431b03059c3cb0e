from django.urls import path

from annotations.studies import views

app_name = "studies"
urlpatterns = [
    path("new-study/", views.create, name="create"),
    path("join/<str:token>/", views.join, name="join"),
    path("studies/<slug:study>/take-on/", views.take_on, name="take_on"),
    path("studies/<slug:study>/members/", views.members, name="members"),
    path("studies/<slug:study>/members/<int:member_id>/", views.set_roles, name="set_roles"),
    path("studies/<slug:study>/invitations/<uuid:invitation_id>/revoke/", views.revoke, name="revoke"),
]

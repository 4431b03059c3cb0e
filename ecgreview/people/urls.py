from django.urls import path

from ecgreview.people import administration, entrances, oidc, own_account

PERSON = "people/<int:user_id>/"

urlpatterns = [
    path("account/", own_account.page, name="account"),
    path("account/setup/<str:token>/", entrances.setup, name="account_setup"),
    path("account/reset/", entrances.forgotten, name="account_forgotten"),
    path("account/reset/<str:token>/", entrances.reset, name="account_reset"),
    path("account/oidc/", oidc.start, name="account_oidc"),
    path("account/oidc/callback/", oidc.callback, name="account_oidc_callback"),
    path("account/oidc/connect/", oidc.connect, name="account_oidc_connect"),
    path("account/oidc/disconnect/", own_account.disconnect, name="account_oidc_disconnect"),
    path("people/", administration.people, name="account_people"),
    path(PERSON, administration.person, name="account_person"),
    path(f"{PERSON}reset-link/", administration.reset_link, name="account_reset_link"),
    path(f"{PERSON}clear-second-factor/", administration.clear_second_factor, name="account_clear_second_factor"),
    path(f"{PERSON}administrator/", administration.set_administrator, name="account_set_administrator"),
    path(f"{PERSON}deactivate/", administration.deactivate, name="account_deactivate"),
    path(f"{PERSON}reactivate/", administration.reactivate, name="account_reactivate"),
]

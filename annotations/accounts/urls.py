from allauth.account import views as allauth
from django.contrib.auth.decorators import login_not_required
from django.urls import path
from django.views.generic import TemplateView

from annotations.accounts import views

# Only those of allauth's pages that work without sign-up and without a mail server.
urlpatterns = [
    path("sign-in/", allauth.login, name="account_login"),
    path("sign-out/", allauth.logout, name="account_logout"),
    path("password/", views.change_password, name="account_change_password"),
    path("inactive/", allauth.account_inactive, name="account_inactive"),
    path(
        "join/",
        login_not_required(TemplateView.as_view(template_name="accounts/by_invitation.html")),
        name="account_signup",
    ),
    path("setup/<str:token>/", views.setup, name="account_setup"),
]

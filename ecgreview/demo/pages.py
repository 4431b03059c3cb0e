from ipaddress import ip_address

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse

from annotations.accounts.access import sign_in
from annotations.accounts.models import User
from annotations.studies.pages.studies import ROLE_DUTIES
from ecgreview.demo.population import ACCOUNTS, SLUG, email_of


@login_not_required
def welcome(request: HttpRequest) -> HttpResponse:
    if not settings.DEMO or not ip_address(request.META["REMOTE_ADDR"]).is_loopback:
        raise Http404
    if request.method == "POST":
        user = get_object_or_404(User, email=email_of(request.POST.get("account", "")))
        return sign_in(request, user, reverse("home:overview", args=[SLUG]))
    accounts = [(account, account.replace("-", " "), ROLE_DUTIES[role]) for account, (_, role) in ACCOUNTS.items()]
    return render(request, "demo/welcome.html", {"accounts": accounts})


app_name = "demo"
urlpatterns = [path("", welcome, name="welcome")]

import pytest
from django.core.management import call_command
from django.urls import reverse

from annotations.accounts.models import User
from annotations.accounts.users import issue_setup_token
from tests.factories import PASSWORD

pytestmark = pytest.mark.django_db

ACCOUNT = {"name": "First", "email": "First@Example.org", "password": PASSWORD}


def link():
    return reverse("account_setup", args=[issue_setup_token()])


def test_the_link_makes_one_administrator_and_signs_them_in(client):
    url = link()
    assert "No study yet" in client.post(url, ACCOUNT, follow=True).text
    assert client.post(url, ACCOUNT | {"email": "second@example.org"}).status_code == 404
    assert list(User.objects.values_list("email", "is_admin")) == [("first@example.org", True)]
    assert issue_setup_token() is None


def test_a_new_link_replaces_the_last(client):
    old, new = link(), link()
    assert (client.get(old).status_code, client.get(new).status_code) == (404, 200)


def test_a_weak_password_is_refused_and_the_link_still_works(client):
    url = link()
    assert "too short" in client.post(url, ACCOUNT | {"password": "ecg"}).text
    assert client.post(url, ACCOUNT).status_code == 302


def test_nobody_can_sign_themselves_up(client):
    client.post(reverse("account_signup"), {"email": "a@example.org", "password1": PASSWORD})
    assert not User.objects.exists()


def test_signing_in_ignores_the_case_of_the_address_but_not_of_the_password(client):
    client.post(link(), ACCOUNT)
    client.logout()
    sign_in = reverse("account_login")
    assert "not correct" in client.post(sign_in, {"login": "first@example.org", "password": PASSWORD.upper()}).text
    assert client.post(sign_in, {"login": "FIRST@example.org", "password": PASSWORD}).url == "/"


def test_a_password_can_be_changed(client):
    client.post(link(), ACCOUNT)
    new = "another long phrase"
    client.post(reverse("account_change_password"), {"oldpassword": PASSWORD, "password1": new, "password2": new})
    assert User.objects.get().check_password(new)


def test_a_further_administrator_comes_from_the_command_line(monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", email="It@example.org", interactive=False)
    assert User.objects.get(email="it@example.org", is_admin=True).check_password(PASSWORD)

import pytest
from allauth.mfa.models import Authenticator
from django.test import Client
from django.urls import reverse

from annotations.accounts.access import may_use_tokens
from annotations.accounts.resets import make_link
from annotations.accounts.users import issue_setup_token
from annotations.studies.membership import invite, token_of
from annotations.studies.models import AuditEntry
from tests.accounts.steps import code_of, enrol, give_code, is_in, let_pass, logged, signing_in
from tests.factories import PASSWORD

SETTING_UP = "/account/two-factor/"


@pytest.fixture
def phone(person, django_capture_on_commit_callbacks):
    client = signing_in(person).client
    with django_capture_on_commit_callbacks(execute=True):
        return enrol(client)


def test_the_password_alone_no_longer_signs_in_and_a_code_works_once(person, phone):
    first, second, code = signing_in(person).client, signing_in(person).client, code_of(phone.key)
    assert not is_in(first)
    assert "not correct" in give_code(first, "12345").text
    give_code(first, code)
    assert "has been used" in give_code(second, code).text
    assert (is_in(first), is_in(second)) == (True, False)
    failed = "account.sign_in_failed"
    assert logged() == ["account.signed_in", "second_factor.added", failed, "account.signed_in", failed]
    assert AuditEntry.objects.filter(action="account.signed_in").latest("pk").details["by"] == [
        "password",
        "authenticator app",
    ]


def test_a_recovery_code_works_once_and_new_ones_replace_the_rest(person, phone):
    assert len(set(phone.codes)) == 10
    client = give_code(signing_in(person).client, phone.codes[0]).client
    assert "9 recovery codes left" in client.get(reverse("account")).text
    assert client.get(reverse("mfa_download_recovery_codes")).text.split() == phone.codes[1:]
    assert not is_in(give_code(signing_in(person).client, phone.codes[0]).client)
    client.post(reverse("mfa_generate_recovery_codes"))
    assert not is_in(give_code(signing_in(person).client, phone.codes[1]).client)


def test_guessing_codes_is_cut_short_even_across_browsers(person, phone):
    for _ in range(5):
        give_code(signing_in(person).client, "1")
    page = give_code(signing_in(person).client, code_of(phone.key))
    assert "Too many attempts" in page.text
    assert not is_in(page.client)


def test_the_database_alone_does_not_give_the_key(person, phone, settings):
    assert phone.key.replace(" ", "") not in str(list(Authenticator.objects.values()))
    settings.SECRET_KEY = "another key"
    assert "secret key has changed" in give_code(signing_in(person).client, code_of(phone.key)).text


def test_setting_one_up_signs_out_the_other_browsers(person):
    here, elsewhere = signing_in(person).client, signing_in(person).client
    enrol(here)
    assert (is_in(here), is_in(elsewhere)) == (True, False)


def test_a_browser_left_open_cannot_see_the_codes_or_turn_it_off(person, phone):
    client = phone.page.client
    let_pass(6)
    for name in ("mfa_view_recovery_codes", "mfa_download_recovery_codes", "mfa_deactivate_totp"):
        asked = client.get(reverse(name)).url
        assert asked.startswith(reverse("account_reauthenticate"))
    assert client.post(asked, {"password": PASSWORD}).url == reverse("mfa_deactivate_totp")
    client.post(reverse("mfa_deactivate_totp"))
    assert logged()[-1] == "second_factor.removed"
    assert is_in(signing_in(person).client)


@pytest.mark.parametrize("way", ["password", "invitation", "setup link", "reset link"])
def test_a_required_second_factor_is_set_up_first_however_one_came_in(way, cast, person, settings):
    settings.REQUIRE_TWO_FACTOR = True
    newcomer = {"name": "New", "email": "new@example.org", "password": PASSWORD}
    url, form = {
        "password": lambda: (reverse("account_login"), {"login": person.email, "password": PASSWORD}),
        "invitation": lambda: (reverse("studies:join", args=[token_of(invite(cast.lead, ["reader"]))]), newcomer),
        "setup link": lambda: (reverse("account_setup", args=[issue_setup_token()]), newcomer),
        "reset link": lambda: (make_link(person, None), {"password": PASSWORD}),
    }[way]()
    client = Client()
    *_, (meant, _), (sent_to, _) = client.post(url, form, follow=True).redirect_chain
    assert sent_to.startswith(SETTING_UP)
    assert not is_in(client)
    assert enrol(client, sent_to).page.context["onward"] == meant
    assert is_in(client)


def test_without_the_required_factor_nothing_is_shown_or_changed(cast, client_of, settings):
    settings.REQUIRE_TWO_FACTOR = True
    lead, members = client_of(cast.lead), reverse("studies:members", args=[cast.lead.study.slug])
    assert lead.post(members, {"roles": ["lead"]}).url == SETTING_UP
    assert not cast.lead.study.invitations.exists()
    assert lead.get(members, headers={"HX-Request": "true"})["HX-Redirect"] == SETTING_UP
    assert lead.get(reverse("api:studies")).status_code == 401
    assert not may_use_tokens(cast.lead.user)
    enrol(lead)
    assert may_use_tokens(cast.lead.user)


def test_a_reset_link_does_not_get_round_the_second_factor(person, phone):
    client = Client()
    assert "Enter your code" in client.post(make_link(person, None), {"password": PASSWORD}, follow=True).text
    assert not is_in(client)
    assert is_in(give_code(client, code_of(phone.key)).client)


def test_an_administrator_clears_a_lost_one_and_the_person_is_told(person, phone, office):
    office.post(reverse("account_clear_second_factor", args=[person.pk]))
    assert not is_in(phone.page.client)
    assert not Authenticator.objects.exists()
    assert "Ida Tan cleared your second factor" in signing_in(person).text


def test_a_form_without_its_code_is_only_shown_again(person, phone):
    client = signing_in(person).client
    assert "Enter your code" in client.post(reverse("mfa_authenticate")).text
    assert not is_in(client)

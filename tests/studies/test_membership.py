import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.accounts.models import User
from annotations.accounts.users import create_account
from annotations.studies.membership import invite, token_of
from annotations.studies.models import Role
from tests import factories

pytestmark = pytest.mark.postgres

ACCOUNT = {"name": "Newcomer", "email": "new@example.org", "password": factories.PASSWORD}


def link(invitation):
    return reverse("studies:join", args=[token_of(invitation)])


def test_an_invitation_makes_one_member_with_its_roles(client, cast, study):
    url = link(invite(cast.lead, [Role.READER, Role.GRADER]))
    assert client.post(url, ACCOUNT).url == reverse("home:overview", args=["small"])
    newcomer = study.members.get(name="Newcomer")
    assert (newcomer.roles, newcomer.user.is_admin) == (["reader", "grader"], False)
    client.logout()
    assert client.post(url, ACCOUNT | {"email": "other@example.org"}).status_code == 404
    assert not User.objects.filter(email="other@example.org").exists()


def test_someone_who_is_signed_in_gains_the_roles_only_by_confirming(client_of, cast):
    client, url = client_of(cast.reader), link(invite(cast.lead, [Role.SENIOR]))
    client.get(url)
    cast.reader.refresh_from_db()
    assert cast.reader.roles == ["reader"]
    client.post(url)
    cast.reader.refresh_from_db()
    assert cast.reader.roles == ["reader", "senior"]


def test_an_invitation_cannot_take_over_an_existing_account(client, cast):
    page = client.post(link(invite(cast.lead, [Role.READER])), ACCOUNT | {"email": cast.lead.user.email.upper()})
    assert "already has an account" in page.text


def test_withdrawn_expired_and_forged_links_do_not_work(client, client_of, cast):
    withdrawn, expired, good = (invite(cast.lead, [Role.READER]) for _ in range(3))
    client_of(cast.lead).post(reverse("studies:revoke", args=["small", withdrawn.pk]))
    expired.expires_at = timezone.now()
    expired.save()
    forged = reverse("studies:join", args=[f"{good.pk.hex}.forged"])
    assert [client.get(url).status_code for url in (link(withdrawn), link(expired), forged)] == [404] * 3


def test_namesakes_are_told_apart(client, cast, study):
    client.post(link(invite(cast.lead, [Role.READER])), ACCOUNT | {"name": "First Reader"})
    assert study.members.get(user__email=ACCOUNT["email"]).name == "First Reader (2)"


def test_a_removed_member_is_shut_out_and_their_work_stays(client_of, cast, study):
    factories.read(cast.reader, factories.case(study))
    client_of(cast.lead).post(reverse("studies:set_roles", args=["small", cast.reader.pk]))
    assert client_of(cast.reader).get(reverse("home:overview", args=["small"])).status_code == 404
    assert cast.reader.reads.submitted().count() == 2


def test_the_last_lead_cannot_step_down(client_of, cast):
    page = client_of(cast.lead).post(reverse("studies:set_roles", args=["small", cast.lead.pk]), {"roles": "reader"})
    cast.lead.refresh_from_db()
    assert "A study needs a lead" in page.text
    assert cast.lead.roles == ["lead"]


def test_only_an_administrator_takes_on_a_study_without_a_lead(client_of, study):
    url = reverse("studies:take_on", args=["small"])
    assert client_of(create_account("Outsider", "o@example.org", None)).post(url).status_code == 403
    client_of(create_account("Administrator", "a@example.org", None, is_admin=True)).post(url)
    assert [(member.name, member.roles) for member in study.members.all()] == [("Administrator", ["lead"])]

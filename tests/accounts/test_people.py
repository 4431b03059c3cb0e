import pytest
from django.test import Client
from django.urls import reverse

from annotations.accounts.models import User
from annotations.accounts.resets import make_link
from annotations.accounts.tokens import create_token
from annotations.errors import Refusal
from annotations.reads.adjudication import next_adjudication
from annotations.reads.assignment import next_assignment
from annotations.studies.membership import add_member, invite
from annotations.studies.models import Role
from ecgreview.deactivation import deactivate
from evaluations.grading.sheets import next_sheet
from tests import factories
from tests.accounts.steps import is_in, logged, signing_in
from tests.routes.site import populate

pytestmark = pytest.mark.postgres


def act(office, step, user, **form):
    return office.post(reverse(f"account_{step}", args=[user.pk]), form, follow=True)


def test_deactivation_shuts_every_door_and_reactivation_opens_only_the_front(person, office):
    seen, unseen, link = signing_in(person).client, signing_in(person).client, make_link(person, None)
    create_token(person, "script", 7, read_only=True)
    act(office, "deactivate", person)
    assert not is_in(seen)
    assert "This account is deactivated" in signing_in(person).text
    assert act(office, "reset_link", person).status_code == 409
    act(office, "reactivate", person)
    assert (is_in(unseen), Client().get(link).status_code, person.tokens.live().count()) == (False, 404, 0)
    assert is_in(signing_in(person).client)
    assert logged()[-4:] == [
        "account.deactivated",
        "account.sign_in_failed",
        "account.reactivated",
        "account.signed_in",
    ]


def test_a_readers_work_stays_and_their_place_goes_to_another(study, cast, office, client_of):
    done, begun = factories.case(study, "done"), factories.case(study, "begun")
    for reader, case in [(cast.reader, done), (cast.other_reader, done), (cast.other_reader, begun)]:
        factories.read(reader, case)
    draft, third = next_assignment(cast.reader), factories.member(study, "Third", Role.READER)
    client_of(cast.reader).post(reverse("reads:save_read", args=[study.slug, draft.pk]), {"revision": 0, "x": "typed"})
    before = list(cast.reader.reads.submitted().order_by("pk").values())
    assert next_assignment(third) is None

    act(office, "deactivate", cast.reader.user)
    draft.refresh_from_db()
    assert next_assignment(third).case == begun
    assert (len(before), draft.typed) == (2, {"x": ["typed"]})
    assert list(cast.reader.reads.submitted().order_by("pk").values()) == before
    assert "member.deactivated" in logged(study)
    assert client_of(cast.lead).get(reverse("studies:members", args=[study.slug])).text.count(">Deactivated<") == 1


def test_what_a_senior_and_a_grader_hold_goes_to_others(study, cast, office):
    factories.response(populate(study, cast).response.item, "another-model", "Atrial fibrillation.")
    disputed = factories.case(study, "disputed")
    for reader in (cast.reader, cast.other_reader):
        factories.read(reader, disputed)
    other = factories.member(study, "Other", Role.SENIOR, Role.GRADER)
    for holder, take in [(cast.senior, next_adjudication), (cast.grader, next_sheet)]:
        assert take(holder)
        assert take(other) is None
        act(office, "deactivate", holder.user)
        assert take(other)


def test_an_only_lead_hands_over_to_a_member_and_their_links_end(study, cast, office, administrator):
    invite(cast.lead, ["lead"])
    for choice in ({}, {f"lead-{study.pk}": administrator.pk}):
        assert act(office, "deactivate", cast.lead.user, **choice).context["form"].errors
    with pytest.raises(Refusal, match="only lead of Small study"):
        deactivate(cast.lead.user, {}, administrator)
    assert list(study.members.able_to(Role.LEAD)) == [cast.lead]
    act(office, "deactivate", cast.lead.user, **{f"lead-{study.pk}": cast.senior.user_id})
    assert [member.roles for member in study.members.able_to(Role.LEAD)] == [["lead", "senior"]]
    assert not study.invitations.pending()


def test_a_study_of_one_can_go_to_anyone(study, person, office, administrator):
    add_member(study, person, [Role.LEAD], None)
    act(office, "deactivate", person, **{f"lead-{study.pk}": administrator.pk})
    assert study.members.able_to(Role.LEAD).get().user == administrator


def test_the_site_keeps_an_administrator(person, office, administrator):
    assert "needs an administrator" in act(office, "set_administrator", administrator).text
    assert "your own account" in act(office, "deactivate", administrator).text
    with pytest.raises(Refusal, match="needs an administrator"):
        deactivate(administrator, {}, person)
    act(office, "set_administrator", person, administrator="")
    assert act(office, "set_administrator", administrator).status_code == 200
    assert list(User.objects.filter(is_admin=True, is_active=True)) == [person]
    assert logged() == ["administrator.added", "administrator.removed"]


def test_someone_known_only_from_a_table_has_no_account_to_activate(office):
    imported = User.objects.create(name="Reader 7", is_active=False)
    assert "Reader 7" not in office.get(reverse("account_people")).text
    assert act(office, "reactivate", imported).status_code == 404


def test_a_new_name_leaves_the_tables_of_a_study_as_they_are(cast, client_of):
    page = client_of(cast.reader).post(reverse("account"), {"name": "Dr Ruiz"}, follow=True)
    cast.reader.refresh_from_db()
    assert (cast.reader.user.name, cast.reader.name) == ("Dr Ruiz", "First Reader")
    assert "Changed their name" in page.text

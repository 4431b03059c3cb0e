import json

import pytest
from django.urls import reverse

from annotations.errors import Refusal
from annotations.reads.amendment import amend, changes
from annotations.reads.answers import Answer
from annotations.reads.models import Reference
from annotations.reads.references import set_reference
from annotations.studies.membership import add_member
from annotations.studies.models import Field, Role
from tests import factories


@pytest.fixture
def case(study):
    return factories.case(study, "telling-id")


@pytest.fixture
def report(case):
    item = factories.item(case, "report")
    factories.reference(item, "AF", "Fast", report="AF.")
    return item


def test_an_amendment_is_a_new_version_that_keeps_the_unchanged_key_points(report, cast, client_of):
    points = json.dumps([{"text": "AF"}, {"text": "LBBB"}])
    form = {f"item{report.pk}-report": "AF.", f"item{report.pk}-report.points": points, "version": 1, "reason": "Wide"}
    page = client_of(cast.senior).post(reverse("reads:amend", args=["small", report.pk]), form, follow=True).text
    first, second = report.references.order_by("version")
    assert (second.source, second.author, second.reason, second.is_current) == ("amended", cast.senior, "Wide", True)
    assert second.key_points[0] == first.key_points[0]
    [change] = changes(report, first.answer, second.answer)
    assert (change.before, change.after) == (factories.answer("Fast"), factories.answer("LBBB"))
    assert all(words in page for words in ("Version 2", "Wide", "Removed", "Imported"))
    assert "telling-id" not in page


@pytest.mark.parametrize(
    ("version", "text", "reason", "fault"),
    [(1, "Flutter.", " ", "Give a reason"), (0, "Flutter.", "Why", "changed after"), (1, "AF.", "Why", "Nothing was")],
)
def test_an_amendment_is_refused(report, cast, version, text, reason, fault):
    with pytest.raises(Refusal, match=fault):
        amend(cast.senior, report, version, factories.answer("AF", "Fast", report=text), reason)


def test_whoever_read_a_case_amends_it_only_as_its_lead(study, case, cast, client_of):
    for reader in (cast.reader, cast.other_reader):
        factories.read(reader, case)
    item, answer = factories.item(case, "read"), factories.answer(rhythm="irregular")
    both = add_member(study, cast.reader.user, [Role.SENIOR], None)
    assert client_of(both).get(reverse("reads:history", args=["small", item.pk])).status_code == 404
    with pytest.raises(Refusal, match="has not read this case"):
        amend(both, item, 1, answer, "Why")
    amend(add_member(study, both.user, [Role.LEAD], None), item, 1, answer, "Why")


def test_what_an_amendment_does_not_touch_stays_absent_unknown_or_retired(case, cast, client_of):
    item = factories.item(case, "read")
    options = [{"value": "AF", "retired": True}, {"value": "LBBB"}, {"value": "RBBB"}]
    set_reference(item, Answer({"findings": ["AF"]}, unknown={"findings": ["LBBB", "RBBB"]}), Reference.Source.IMPORTED)
    Field.objects.filter(slug="findings").update(option_definitions=options)
    form = {f"item{item.pk}-findings": ["AF", "LBBB"], "version": 1, "reason": "Wide"}
    client_of(cast.lead).post(reverse("reads:amend", args=["small", item.pk]), form)
    assert item.references.current().get().answer == Answer(
        {"findings": ["AF", "LBBB"]}, unknown={"findings": ["RBBB"]}
    )


def test_a_senior_who_has_the_case_to_read_is_warned_first(study, report, cast, client_of):
    both = add_member(study, cast.senior.user, [Role.SENIOR, Role.READER], None)
    for url in (reverse("reads:references", args=["small"]), reverse("reads:history", args=["small", report.pk])):
        assert "This ends your blindness" in client_of(both).get(url).text
    assert not both.exposures.exists()


def test_the_list_takes_a_fixed_number_of_queries(study, cast, client_of, django_assert_max_num_queries):
    for n in range(20):
        factories.reference(factories.item(factories.case(study, f"telling-{n}"), "report"), "AF", report="Fast AF.")
    client = client_of(cast.senior)
    with django_assert_max_num_queries(18):
        page = client.get(reverse("reads:references", args=["small"])).text
    assert (page.count("Fast AF."), "telling" in page) == (20, False)

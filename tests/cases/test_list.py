import pytest
from django.contrib.messages import get_messages
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.cases.models import Exposure
from annotations.reads.order import readable
from tests import factories
from tests.cases.scenes import models_holding, picture_case, url

pytestmark = pytest.mark.postgres


def listed(client, **query):
    return [row.case.key for row in client.get(url("list"), query).context["rows"]]


def act(client, action, *cases, query="", **fields):
    data = {"action": action, "case": [case.pk for case in cases], **fields}
    response = client.post(url("act") + query, data, headers={"Referer": "http://testserver/"})
    return [str(message) for message in get_messages(response.wsgi_request)][-1]


@pytest.fixture
def varied(study, cast):
    picture_case(study, "fresh", context="Chest pain", metadata={"age": 56.0, "site": "North", "tags": "pilot;hard"})
    factories.read(cast.reader, factories.case(study, "half", rate=72, metadata={"age": 5, "tags": "hardly"}))
    disputed = factories.case(study, "disputed", metadata={"site__name 1": "South", "0": ["a", "b"]})
    factories.read(cast.reader, disputed, report="Secret finding")
    factories.read(cast.other_reader, disputed, rhythm="irregular")
    factories.case(study, "out", exclusion="Paced")
    settled = factories.case(study, "settled")
    for item in settled.items.all():
        factories.reference(item, report="Secret finding")
    factories.response(factories.item(settled, "report"), "secret-model", "Secret finding")
    study.cases.create(key="bare")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"stage": "reads"}, ["fresh", "half"]),
        ({"stage": "senior"}, ["disputed"]),
        ({"stage": "reference"}, ["settled"]),
        ({"stage": "no-task"}, ["bare"]),
        ({"kind": "picture"}, ["fresh"]),
        ({"kind": "signal"}, ["half"]),
        ({"kind": "none", "excluded": "no"}, ["bare", "disputed", "settled"]),
        ({"excluded": "yes"}, ["out"]),
        ({"q": "CHEST"}, ["fresh"]),
        ({"q": "ett"}, ["settled"]),
        ({"tag": "Hard"}, ["fresh"]),
        ({"name": "age", "value": "56"}, ["fresh"]),
        ({"name": "age"}, ["fresh", "half"]),
        ({"name": "site__name 1", "value": "south"}, ["disputed"]),
        ({"name": "0", "value": "b"}, ["disputed"]),
        ({"name": "site", "value": "north", "stage": "senior"}, []),
    ],
)
def test_filters_find_their_cases(varied, lead, query, expected):
    assert listed(lead, **query) == expected


def test_the_list_and_the_case_pages_show_no_answer_and_expose_nobody(study, varied, lead):
    pages = [lead.get(url("list")), *(lead.get(url("case", case.pk)) for case in study.cases.all())]
    assert all(page.status_code == 200 and "secret" not in page.text.lower() for page in pages)
    assert not Exposure.objects.exists()
    rows = {row.case.key: (row.stages, row.reads, row.responses, row.contents) for row in pages[0].context["rows"]}
    assert rows["half"] == (["reads"], 1, 0, "ECG")
    assert rows["disputed"] == (["senior"], 2, 0, "Text only")
    assert rows["settled"] == (["reference"], 0, 1, "Text only")


def test_ids_are_in_natural_order_across_pages(study, lead):
    for number in reversed(range(1, 53)):
        study.cases.create(key=f"{'ECG' if number % 2 else 'ecg'}{number}")
    assert listed(lead)[:3] == ["ECG1", "ecg2", "ECG3"]
    assert listed(lead, page=2) == ["ECG51", "ecg52"]


def test_more_cases_take_no_more_queries(study, varied, lead, django_assert_num_queries):
    with CaptureQueriesContext(connection) as few:
        lead.get(url("list"))
    expected = len(few)
    for number in range(20):
        picture_case(study, f"more-{number}")
    with django_assert_num_queries(expected):
        lead.get(url("list"))


@pytest.mark.parametrize("query", [{"stage": "nonsense"}, {"case": "x"}, {"case": "9" * 30}, {"q": "a\0"}])
def test_a_broken_filter_is_refused_rather_than_ignored(lead, query):
    assert lead.get(url("list"), query).status_code == 409


def test_excluding_takes_a_reason_that_stays_out_of_the_audit_log(study, cast, lead):
    case = factories.case(study)
    assert "Give a reason" in act(lead, "exclude", case, reason=" ")
    assert act(lead, "exclude", case, reason="Leads swapped") == "1 case excluded."
    assert not readable(cast.reader).exists()
    assert "AuditEntry" not in models_holding("Leads swapped")
    assert act(lead, "include", case) == "1 case included again."
    assert readable(cast.reader).count() == 2


def test_an_action_on_all_that_match_reaches_past_the_page(study, lead):
    for number in range(60):
        study.cases.create(key=f"n{number}", metadata={"site": "North" if number < 55 else "South"})
    query = "?name=site&value=North"
    assert "have changed" in act(lead, "tag", query=query, matching=54, tag="north")
    assert act(lead, "tag", query=query, matching=55, tag="north") == "55 cases tagged."
    assert study.cases.get(key="n54").metadata == {"site": "North", "tags": "north"}
    assert study.cases.get(key="n55").metadata == {"site": "South"}


def test_a_tag_is_added_once_and_can_be_removed(study, lead):
    case = factories.case(study, metadata={"tags": "Pilot"})
    assert act(lead, "tag", case, tag="pilot") == "0 cases tagged. 1 needed no change."
    act(lead, "tag", case, tag="hard")
    assert study.cases.get().metadata == {"tags": "Pilot;hard"}
    act(lead, "untag", case, tag="PILOT")
    act(lead, "untag", case, tag="hard")
    assert study.cases.get().metadata == {}


def test_adding_to_a_task_skips_cases_that_are_in_it(study, lead):
    bare, full = study.cases.create(key="bare"), factories.case(study)
    assert act(lead, "task", bare, full, task="report") == "1 case added to Report. 1 needed no change."
    assert [item.task.slug for item in bare.items.all()] == ["report"]


def test_cases_of_another_study_are_out_of_reach(lead):
    foreign = factories.case(factories.study("other"))
    act(lead, "exclude", foreign, reason="Mine now")
    foreign.refresh_from_db()
    assert foreign.exclusion == ""
    assert {lead.get(url(page, foreign.pk)).status_code for page in ("case", "answers", "edit", "erase")} == {404}

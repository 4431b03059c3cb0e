import json

import pytest
from django.urls import reverse

from annotations.errors import Refusal
from annotations.reads.adjudication import adjudicate, disputes, next_adjudication, skip_adjudication
from annotations.reads.answers import Point
from annotations.reads.models import Reference
from annotations.studies.membership import add_member
from annotations.studies.models import Role
from tests import factories

pytestmark = pytest.mark.postgres


@pytest.fixture
def case(study):
    return factories.case(study)


@pytest.fixture
def disputed(case, cast):
    critical = Point(field="report", text="atrial fibrillation.", critical=True)
    factories.read(cast.reader, case, "Atrial fibrillation", "Fast", heart_rate=130.0, rhythm="irregular")
    factories.read(cast.other_reader, case, critical, "Narrow QRS", heart_rate=134.0, rhythm="regular")
    return case


def reference_of(case, task):
    return factories.item(case, task).references.current().first()


def test_agreeing_reads_settle_themselves_but_reports_wait_for_a_senior(case, cast):
    factories.read(cast.reader, case, heart_rate=70.0, findings=["AF"])
    assert not Reference.objects.exists()
    factories.read(cast.other_reader, case, heart_rate=75.0, findings=["AF"])
    reference = reference_of(case, "read")
    assert reference.source == "consensus"
    assert reference.values == {"heart_rate": 72.5, "rhythm": "regular", "findings": ["AF"]}
    assert reference_of(case, "report") is None


@pytest.mark.parametrize("difference", [{"heart_rate": 75.5}, {"rhythm": "irregular"}, {"findings": ["AF"]}])
def test_any_difference_goes_to_a_senior(case, cast, difference):
    factories.read(cast.reader, case)
    factories.read(cast.other_reader, case, **difference)
    assert reference_of(case, "read") is None
    assert [field.slug for field in disputes(next_adjudication(cast.senior))[0].fields] == list(difference)


def test_asking_for_one_read_makes_waiting_reads_the_reference(case, cast, client_of):
    factories.read(cast.reader, case, "Sinus rhythm")
    form = {"name": "S", "reads_per_case": 1, "recall_weight": 0.5, "min_support": 10}
    client_of(cast.lead).post(reverse("editor:settings", args=["small"]), form)
    reference = reference_of(case, "report")
    assert (reference.source, reference.author) == ("single", cast.reader)
    assert [point.text for point in reference.key_points] == ["Sinus rhythm"]


def test_a_senior_decides_the_differences_and_the_rest_stays_agreed(disputed, cast, client_of):
    read, report = (f"item{factories.item(disputed, task).pk}" for task in ("read", "report"))
    url = reverse("reads:adjudicate", args=["small", next_adjudication(cast.senior).pk])
    form = {
        f"{read}-rhythm": "irregular",
        f"{read}-heart_rate": "132",
        f"{read}-findings": " ",
        f"{report}-report": "Fast AF.",
        f"{report}-report.points": json.dumps([{"text": "AF", "weight": 2}]),
        "reason": "No P waves",
    }
    client_of(cast.senior).post(url, form)
    assert reference_of(disputed, "read").values == {"heart_rate": 132, "rhythm": "irregular", "findings": []}
    reference = reference_of(disputed, "report")
    assert (reference.source, reference.author, reference.reason) == ("adjudicated", cast.senior, "No P waves")
    assert reference.answer == factories.answer(Point(field="report", text="AF", weight=2), report="Fast AF.")


def test_key_points_are_merged_and_a_critical_mark_survives(disputed, cast):
    dispute = disputes(next_adjudication(cast.senior))[1]
    points = [group.suggested.point for group in dispute.paired_points(dispute.fields[0])]
    merged = {point.text: point.critical for point in points}
    assert merged == {"atrial fibrillation.": True, "Fast": False, "Narrow QRS": False}


def test_reader_a_is_not_always_the_same_person(study, cast):
    for n in range(20):
        case = factories.case(study, f"case-{n}", random_order=n)
        factories.read(cast.reader, case, rhythm="regular")
        factories.read(cast.other_reader, case, rhythm="irregular")
    said_by_a = set()
    for _ in range(20):
        adjudication = next_adjudication(cast.senior)
        said_by_a.add(disputes(adjudication)[0].answers["A"].values["rhythm"])
        skip_adjudication(adjudication)
    assert said_by_a == {"regular", "irregular"}


def test_nobody_adjudicates_a_case_that_they_read(disputed, study, cast):
    assert next_adjudication(add_member(study, cast.reader.user, [Role.SENIOR], None)) is None


def test_two_seniors_do_not_get_one_case(disputed, study, cast):
    assert next_adjudication(cast.senior)
    assert next_adjudication(factories.member(study, "Other Senior", Role.SENIOR)) is None


def test_a_decision_never_replaces_a_reference_made_meanwhile(disputed, cast):
    adjudication = next_adjudication(cast.senior)
    factories.reference(factories.item(disputed, "read"), rhythm="regular")
    with pytest.raises(Refusal, match="settled by someone else"):
        adjudicate(adjudication, {})
    assert [dispute.item.task.slug for dispute in disputes(next_adjudication(cast.senior))] == ["report"]


def test_versions_share_their_unchanged_key_points(case):
    item = factories.item(case, "report")
    first = factories.reference(item, "AF", "Fast", report="AF.")
    assert factories.reference(item, "AF", "Fast", report="AF.") is None
    second = factories.reference(item, "LBBB", "AF", report="AF.")
    assert (second.version, item.references.current().get()) == (2, second)
    assert second.key_points[1] == first.key_points[0]
    assert [point.text for point in first.key_points] == ["AF", "Fast"]

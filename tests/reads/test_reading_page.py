import json

import pytest
from django.urls import reverse

from annotations.reads.assignment import next_assignment
from annotations.reads.models import Read
from tests import factories


@pytest.fixture
def desk(study, cast, client_of):
    study.shown_metadata = ["age"]
    study.save()
    case = factories.case(study, context="<b>Chest pain</b>", metadata={"age": 61.0, "outcome": "died of STEMI"})
    read, report = (f"item{factories.item(case, task).pk}" for task in ("read", "report"))
    assignment, client = next_assignment(cast.reader), client_of(cast.reader)

    class Desk:
        url = reverse("reads:read", args=["small", assignment.pk])

        def form(self, points=({"text": "AF", "critical": True},), text="房颤.\r\nFast.", **values):
            values = {"heart_rate": "130", "rhythm": "irregular", "findings": ["RBBB", "AF"], **values}
            form = {f"{read}-{slug}": value for slug, value in values.items()}
            return form | {f"{report}-report": text, f"{report}-report.points": json.dumps(points)}

        def submit(self, **changes):
            return client.post(self.url, self.form(**changes))

        def save(self, revision, **changes):
            return client.post(self.url + "save/", self.form(**changes) | {"revision": revision})

        def page(self):
            return client.get(self.url).text

    return Desk()


def test_a_reader_sees_the_context_and_only_the_chosen_metadata(desk):
    assert "&lt;b&gt;Chest pain" in desk.page()
    assert "<strong>61</strong>" in desk.page()
    assert "STEMI" not in desk.page()


def test_a_read_is_stored_as_given(desk):
    desk.submit()
    read, report = Read.objects.submitted().order_by("pk")
    assert read.values == {"heart_rate": 130, "rhythm": "irregular", "findings": ["AF", "RBBB"]}
    assert report.values == {"report": "房颤.\nFast."}
    assert report.points == [{"field": "report", "text": "AF", "weight": 1, "critical": True, "negative": False}]
    assert read.blind


def test_no_labels_is_an_answer_only_when_it_is_said(desk):
    assert "required" in desk.submit(findings=[]).text
    desk.submit(findings=[" "])
    assert Read.objects.order_by("pk").first().values["findings"] == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"heart_rate": "nan"}, "Enter a number"),
        ({"rhythm": "wobbly"}, "not one of the available choices"),
        ({"findings": ["AF", " "]}, "cannot go with another label"),
        ({"points": [{"text": " "}]}, "Add at least one key point"),
        ({"points": [{"text": "AF", "weight": "0"}]}, "weight must be a number above 0"),
        ({"points": [{"text": "AF"}, {"text": "af"}]}, "Two key points say the same"),
        ({"points": "nonsense"}, "did not arrive whole"),
    ],
)
def test_a_faulty_read_is_explained_and_what_was_typed_stays(desk, changes, cause):
    page = desk.submit(**changes).text
    assert cause in page
    assert "房颤" in page
    assert not Read.objects.submitted().exists()


def test_a_draft_comes_back_and_an_old_tab_cannot_undo_it(desk):
    assert desk.save(0, text="First\0 words").json() == {"revision": 1}
    stale = desk.save(0, text="From the old tab")
    assert (stale.status_code, stale.json()) == (409, {"revision": 1, "open": True})
    assert "First words" in desk.page()


def test_a_submitted_read_cannot_be_changed(desk):
    desk.submit()
    desk.submit(heart_rate="60")
    assert desk.save(0).json()["open"] is False
    assert Read.objects.order_by("pk").first().values["heart_rate"] == 130


def test_another_reader_cannot_open_the_draft(desk, cast, client_of):
    assert client_of(cast.other_reader).get(desk.url).status_code == 404

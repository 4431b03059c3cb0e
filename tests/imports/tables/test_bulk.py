"""Responses and grades are checked and written a group at a time."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.cases.changes import Change
from annotations.cases.models import Item
from ecgreview.changes import handle
from ecgreview.imports import pipeline
from evaluations.grading.models import Grade
from evaluations.runs.models import Response
from tests import factories
from tests.imports.importing import run_import

pytestmark = pytest.mark.postgres

CHANGES = []


def note_change(report):
    CHANGES.append((sorted({item.case.key for item in Item.objects.filter(report.items)}), report.change))
    handle(report)


def import_folder(study, kind, folder, *tables):
    folder.mkdir()
    for n, table in enumerate(tables):
        (folder / f"{n}.csv").write_text(table)
    return [outcome.status for outcome in run_import(study, kind, folder).outcomes.all()]


def replies(*keys):
    return "case_id,model,report\n" + "".join(f"{key},net,AF.\n" for key in keys)


def grades(*keys):
    return "case_id,model,grader,holistic\n" + "".join(f"{key},net,G,70\n" for key in keys)


def test_the_number_of_statements_does_not_grow_with_the_rows(bring, study):
    many = [factories.case(study, f"k{n}").key for n in range(20)]

    def statements(keys):
        with CaptureQueriesContext(connection) as made:
            assert bring("responses", replies(*keys)).statuses == ["created"] * len(keys)
            assert bring("grades", grades(*keys)).statuses == ["created"] * len(keys)
        return len(made)

    statements(["007"])  # The first import also makes the model, the run and the grader.
    assert statements(many) == statements(["b"])


def test_two_files_may_each_give_a_part_of_one_response(bring, study, tmp_path):
    rate, rhythm = "case_id,model,heart_rate\nb,net,{}\n", "case_id,model,rhythm\nb,net,regular\n"
    tables = rate.format(70), rhythm, rate.format(70), rate.format(80)
    assert import_folder(study, "responses", tmp_path / "parts", *tables) == [
        "created",
        "created",
        "present",
        "rejected",
    ]
    assert Response.objects.get().values == {"heart_rate": 70, "rhythm": "regular"}


def test_a_second_file_supersedes_a_grade_from_the_first(bring, study, tmp_path):
    bring("responses", replies("b"))
    tables = grades("b"), "case_id,model,grader,harm\nb,net,G,yes\n", grades("b")
    assert import_folder(study, "grades", tmp_path / "parts", *tables) == ["created", "created", "present"]
    assert list(Grade.objects.order_by("pk").values_list("marks", "harm", "superseded")) == [
        ({"holistic": 70}, None, True),
        ({"holistic": 70}, True, False),
    ]


@pytest.mark.parametrize("limit", ["_HELD_ENTRIES", "_HELD_BYTES"])
def test_a_table_too_large_to_hold_is_read_again_in_full(bring, monkeypatch, limit):
    monkeypatch.setattr(pipeline, limit, 2)
    batch = bring("responses", replies("007", "b", "unknown", "c"))
    assert (batch.total, batch.statuses) == (4, ["created", "created", "rejected", "created"])


@pytest.mark.parametrize(
    ("kind", "table", "change"),
    [
        ("cases", "case_id,site\nb,North\nc,South\n007,\n", Change.ANYTHING),
        ("references", "case_id,heart_rate\nb,70\nc,80\n007,fast\n", Change.REFERENCES),
        ("reads", "case_id,reader,heart_rate\nb,R,70\nc,R,80\n007,R,fast\n", Change.READS),
        ("responses", "case_id,model,heart_rate\nb,net,70\nc,net,80\n007,net,fast\n", Change.RESPONSES),
        ("grades", grades("b", "c", "007"), Change.GRADES),
    ],
)
def test_the_items_that_a_table_changes_are_announced_together(bring, settings, kind, table, change):
    bring("responses", replies("b", "c"))
    settings.ITEMS_CHANGED = f"{__name__}.note_change"
    CHANGES.clear()
    bring(kind, table)
    assert [(["b", "c"], change)] == CHANGES

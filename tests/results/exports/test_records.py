import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotations.reads.answers import Point
from evaluations.results.exports import cells
from evaluations.results.exports.tables import EXPORTS
from evaluations.runs.models import Run
from tests import factories
from tests.results.exports.exporting import exported, exported_rows


def work_on(study, cast, key):
    case = factories.case(study, key, metadata={"age": 61})
    factories.read(cast.reader, case, "AF", findings=["AF", "RBBB"])
    report = factories.item(case, "report")
    factories.reference(report, "AF", "Fast", report="Fast AF.")
    factories.grade(factories.response(report, "net", "AF."), cast.grader, "covered", "missed", holistic=60.5)
    return case


def test_reads_have_a_column_per_field_and_labels_in_one_cell(study, cast):
    work_on(study, cast, "007")
    assert exported(study, "reads").splitlines() == [
        "case_id,task,item_id,reader,heart_rate,rhythm,findings,report,key_points,"
        "unknown_labels,label_certainty,reader_comment,instructions_version,active_seconds,blind",
        "007,read,,First Reader,70,regular,AF;RBBB,,,,,,1,,true",
        "007,report,,First Reader,,,,Sinus rhythm.,AF,,,,1,,true",
    ]


def test_references_are_the_present_versions_unrounded(study):
    case = factories.case(study)
    factories.reference(factories.item(case, "read"), heart_rate=1.0)
    factories.reference(factories.item(case, "read"), heart_rate=200 / 3, findings=[])
    factories.reference(factories.item(case, "report"), Point(field="report", text="AF", critical=True))
    assert exported_rows(study, "references", "heart_rate", "findings", "key_points") == [
        ("66.66666666666667", "none", ""),
        ("", "", '[{"text": "AF", "critical": true}]'),
    ]


def test_only_standing_grades_of_counting_runs_are_listed(study, cast):
    report = factories.item(work_on(study, cast, "a"), "report")
    factories.grade(report.responses.get(), cast.grader, "covered", "contradicted", holistic=20)
    trial = factories.response(report, "tried", "AF.")
    factories.grade(trial, cast.grader, "covered", "covered", holistic=99)
    Run.objects.filter(pk=trial.run_id).update(trial=True)
    assert exported_rows(study, "responses", "model", "status", "report") == [("net", "answered", "AF.")]
    assert exported_rows(study, "grades", "model", "key_point", "verdict", "holistic") == [
        ("net", "AF", "covered", "20"),
        ("net", "Fast", "contradicted", "20"),
    ]


def test_cases_come_in_the_order_of_their_ids_across_chunks(study, monkeypatch):
    monkeypatch.setattr(cells, "CASES_PER_CHUNK", 2)
    for key in ("b", "10", "9", "a10", "a2"):
        study.cases.create(key=key)
    assert exported_rows(study, "cases", "case_id") == [("9",), ("10",), ("a2",), ("a10",), ("b",)]


def test_metadata_never_takes_the_place_of_another_column(study):
    case = factories.case(study, rate=72, metadata={"Task": "stress test", "age": 61})
    assert exported_rows(study, "cases", "task", "metadata_Task", "age", "attachments") == [
        (task, "stress test", "61", case.attachments()[0].sha256) for task in ("read", "report")
    ]


def test_every_table_of_a_simulated_study_says_so(db):
    study = factories.study(simulated=True)
    work_on(study, factories.cast(study), "a")
    for table in EXPORTS:
        assert exported(study, table).splitlines()[0].endswith(",simulated"), table
        assert {row["simulated"] for row in exported_rows(study, table)} <= {"true"}


@pytest.mark.parametrize("table", [name for name, export in EXPORTS.items() if export.reveals or name == "audit"])
def test_more_records_take_no_more_queries(study, cast, table):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            exported(study, table)
        return len(captured)

    work_on(study, cast, "a")
    few = queries()
    for key in "bcd":
        work_on(study, cast, key)
    assert queries() == few


def test_a_response_has_the_tokens_and_cost_of_all_its_turns(study):
    response = factories.response(factories.item(factories.case(study), "report"), "net", "AF.")
    factories.response(response.item, "pasted", "AF.")
    for turn in (0, 1):
        usage = {"input_tokens": 100, "output_tokens": 7, "cost": 0.25, "seconds": 1.5, "model_version": "v2"}
        response.calls.create(model=response.run.model, run=response.run, turn=turn, state="done", **usage)
    columns = ("model_version", "input_tokens", "output_tokens", "call_cost", "call_seconds")
    assert exported_rows(study, "responses", *columns) == [("v2", "200", "14", "0.5", "3"), ("",) * 5]

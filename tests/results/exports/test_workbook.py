import io

import openpyxl
import pytest
from django.urls import reverse

from annotations.studies.membership import set_roles
from annotations.studies.models import Role
from annotations.tables.cells import as_text, unguard
from evaluations.results.exports.tables import EXPORTS, dictionary_of, export_workbook
from evaluations.results.scoring.scope import Scope
from evaluations.runs.resolving import next_resolution, resolve, undo_resolution
from tests import factories
from tests.results.exports.exporting import exported_rows, rows_of
from tests.results.studies import answers


@pytest.fixture
def filled(study, cast):
    study.simulated = True
    study.save()
    for n, sex in enumerate("FM"):
        case = factories.case(study, f"00{n}", context="=1+1", metadata={"sex": sex, "task": -1.5})
        for reader in (cast.reader, cast.other_reader):
            factories.read(reader, case, "Sinus rhythm", heart_rate=70.0 + n, findings=["AF"] * n)
        factories.reference(factories.item(case, "report"), "Sinus rhythm")
        for model, repeat in (("a", 1), ("a", 2), ("b", 1)):
            reply = f"heart_rate: {60 + repeat}\nrhythm: regular\nfindings: AF"
            factories.response(factories.item(case, "read"), model, reply, repeat)
            text = factories.response(factories.item(case, "report"), model, f"Sinus {model} {repeat}.", repeat)
            factories.grade(text, cast.grader, "covered", holistic=80)
    return study


def test_every_column_and_metric_of_every_table_is_in_the_dictionary(filled):
    sheets = [export.sheet(filled, Scope(blind=True)) for export in EXPORTS.values() if export.name != "dictionary"]
    entries = dictionary_of(filled, sheets).rows
    meanings = {(row["table"], row.get("column"), row.get("value")): row["meaning"] for row in entries}
    wanted = {(sheet.name, column, None) for sheet in sheets for column in sheet.columns}
    coded = ("metric", "source", "status", "verdict", "ci_method", "rhythm")
    wanted |= {(s.name, column, row[column]) for s in sheets for row in s.rows for column in coded if row.get(column)}
    assert ("scores", "metric", "mae") in wanted
    assert sorted((key for key in wanted if not meanings.get(key)), key=str) == []
    assert meanings["reads", "heart_rate", None].startswith("Heart rate: a number, in bpm")
    assert meanings["cases", "metadata_task", None] == "Metadata: task."


def test_the_workbook_holds_what_the_csv_files_do(filled):
    book = openpyxl.load_workbook(io.BytesIO(b"".join(export_workbook(filled, None))))
    names = [name for name, export in EXPORTS.items() if export.applies(filled)]
    assert book.sheetnames == ["dictionary", *names[:-1]]
    for name in set(names) - {"audit"}:
        columns, *rows = book[name].values
        from_csv = [{column: unguard(cell) for column, cell in row.items()} for row in exported_rows(filled, name)]
        assert [dict(zip(columns, map(as_text, row), strict=True)) for row in rows] == from_csv
    case = dict(zip(*list(book["cases"].values)[:2], strict=True))
    assert (case["case_id"], case["context"], case["metadata_task"]) == ("000", "=1+1", -1.5)


def test_a_filtered_download_says_so_in_every_row(filled, cast, client_of):
    response = client_of(cast.lead).get(reverse("exports:download", args=["small", "scores"]), {"where.sex": "F"})
    rows = rows_of(response.getvalue().decode())
    assert {row["filter"] for row in rows} == {"where.sex=F"}
    assert max(row["n_cases"] for row in rows) == "1"


def test_the_workbook_ends_blindness_after_a_warning_and_is_logged(study, cast, client_of):
    answers("m", [factories.case(study).items.first()], ["refused"])
    set_roles(cast.lead, [Role.LEAD, Role.READER], None)
    client, address = client_of(cast.lead), reverse("exports:workbook", args=["small"])
    assert "This ends your blindness" in client.get(address).text
    assert client.post(address, follow=True)["Content-Disposition"] == 'attachment; filename="small.xlsx"'
    assert sorted(cast.lead.exposures.values_list("kind", flat=True)) == ["answers", "models"]
    assert study.audit_entries.get(action="table.exported").details == {"table": "workbook"}


def test_values_that_a_person_resolved_are_marked_until_that_is_undone(study, cast):
    factories.response(factories.item(factories.case(study), "read"), "a", "heart_rate: 70")
    resolution = next_resolution(cast.grader)
    resolve(resolution, {"findings": None, "rhythm": "regular"})
    assert exported_rows(study, "responses", "rhythm", "resolved_fields") == [("regular", "rhythm;findings")]
    undo_resolution(resolution, cast.lead)
    assert exported_rows(study, "responses", "rhythm", "resolved_fields") == [("", "")]

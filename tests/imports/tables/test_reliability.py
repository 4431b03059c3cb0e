"""The synthetic reliability study goes in, and comes out cell for cell."""

from tests import factories
from tests.imports.importing import run_import
from tests.needs import ROOT
from tests.results.exports.exporting import exported_rows, rows_of

FOLDER = ROOT / "tests" / "fixtures" / "reliability"


def test_the_truth_and_the_responses_export_as_they_came(db):
    study = factories.study("reliability", "ecg-reliability")
    for row in rows_of((FOLDER / "truth.csv").read_text()):
        factories.case(study, row["case_id"])
    for kind, name, count in (("references", "truth.csv", 13), ("responses", "responses.csv", 325)):
        batch, given = run_import(study, kind, FOLDER / name), rows_of((FOLDER / name).read_text())
        assert (batch.outcomes.filter(status="created").count(), batch.warnings) == (count, [])
        assert sorted(exported_rows(study, kind, *given[0])) == sorted(tuple(row.values()) for row in given)
    assert list(study.runs.values_list("repeats", flat=True)) == [5] * 5

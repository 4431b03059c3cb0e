import os
import subprocess
import sys

import openpyxl
import pytest
from typer.testing import CliRunner

from annotations.errors import Refusal
from ecgreview.cli import export
from ecgreview.cli.main import app
from evaluations.results.exports import records
from tests import factories
from tests.results.exports.exporting import exported


@pytest.fixture
def run(study, monkeypatch):
    monkeypatch.setattr(export, "open_study", lambda slug: study)
    factories.case(study, "病例")
    return lambda *words: CliRunner().invoke(app, ["export", "small", *map(str, words)], catch_exceptions=False)


def test_a_table_goes_to_standard_output_or_a_file(run, study, tmp_path):
    assert run("cases").stdout_bytes == exported(study, "cases").encode()
    run("cases", "-o", tmp_path / "cases.csv", "--excel")
    assert (tmp_path / "cases.csv").read_bytes() == exported(study, "cases").encode("utf-8-sig")


def test_the_workbook_needs_a_file_of_its_kind(run, tmp_path):
    run("workbook", "-o", tmp_path / "all.xlsx")
    assert openpyxl.load_workbook(tmp_path / "all.xlsx")["cases"]["A2"].value == "病例"
    with pytest.raises(Refusal, match=r"-o small\.xlsx"):
        run("workbook")


def test_a_failed_export_leaves_the_earlier_file_as_it_was(run, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "cases.csv"
    path.write_text("earlier")
    monkeypatch.setattr(records, "items_by_case", fail)
    with pytest.raises(Refusal, match="cannot be written: No space left"):
        run("cases", "-o", path, "--excel")
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "earlier")]


def test_a_mistake_is_named(run, tmp_path):
    with pytest.raises(Refusal, match="The tables are: scores"):
        run("score")
    with pytest.raises(Refusal, match="written as CSV"):
        run("cases", "-o", tmp_path / "cases.xlsx")


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    program = "from ecgreview.cli.export import _print; _print([b'row'] * 100_000)"
    ended = subprocess.run([sys.executable, "-c", program], stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_table_taken_during_a_run_comes_with_a_warning(run, study):
    response = factories.response(factories.item(study.cases.get(), "read"), "one", "")
    assert "pending" not in run("cases").stderr
    response.run.responses.update(status="pending")
    assert "1 response is still pending" in run("cases").stderr

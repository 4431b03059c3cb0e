"""Creating a study and importing into it from the command line."""

import pytest

from tests import ptbxl
from tests.needs import shared_data


def test_mistakes_get_one_line_that_names_the_cause(cli):
    cli.run("study", "create", "s")
    mistakes = {
        "already a study": ["study", "create", "S"],
        "cannot name a study": ["study", "create", "my study"],
        "neither a file nor": ["study", "create", "t", "--template", "nope"],
        "The studies are: s": ["run", "t", "--model", "rule-based"],
        "The models are: majority-baseline, rule-based": ["run", "s", "--model", "gpt"],
        "Its tasks are: read": ["run", "s", "--model", "rule-based", "--task", "x"],
        "Import cases first": ["run", "s", "--model", "rule-based"],
        "no run in this study": ["run", "s", "--model", "rule-based", "--resume"],
        "--base-url": ["model", "add", "m", "--provider", "openai-compatible", "--model-id", "m"],
    }
    for cause, arguments in mistakes.items():
        (line,) = cli.run(*arguments, status=1).stderr.splitlines()
        assert cause in line
    assert "needs REDIS_URL" in cli.run("worker", status=1, REDIS_URL="").stderr


def test_ptbxl_brings_its_references_and_the_majority_baseline_scores_on_them(cli):
    cli.run("study", "create", "s", "--template", "ecgbench")
    cli.run("import", "cases", "s", shared_data("ptbxl"), "--task", "ptbxl-super")
    references = {row["case_id"]: set(row["superclass"].split(";")) for row in cli.table("s", "references")}
    assert references == ptbxl.superclasses()

    cli.run("run", "s", "--model", "majority-baseline")
    scores = {row["metric"]: row for row in cli.table("s", "scores") if row["field"] and not row["label"]}
    found = [float(scores[metric]["value"]) for metric in ("accuracy", "f1")]
    assert found == pytest.approx(ptbxl.accuracy_and_f1(lambda ecg: {"NORM"}))
    assert scores["accuracy"]["n_cases"] == "170"


def test_a_corrupt_record_is_named_and_the_rest_import(cli):
    folder = ptbxl.first_records(12, cli.folder / "ptbxl")
    record = folder / "records500/00000/00009_hr.dat"
    record.write_bytes(record.read_bytes()[:1000])
    cli.run("study", "create", "s", "--template", "ecg-report")
    assert "00009_hr" in cli.run("import", "cases", "s", folder, status=1).stderr
    assert len({row["case_id"] for row in cli.table("s", "cases")}) == 11

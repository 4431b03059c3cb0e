"""A study driven from the command line, in real processes."""

import shutil
import threading
from collections import Counter

import pytest

from tests import ptbxl
from tests.installation import eventually, free_port
from tests.model_server import HttpError, ModelServer
from tests.needs import shared_data

TEMPLATE = """
name: Questions
tasks:
  - {slug: ask, prompt: Answer., fields: [{slug: answer, kind: choice, options: [yes, no]}]}
"""


def add_model(site, url, *options):
    site.run("model", "add", "m", "--provider", "openai-compatible", "--model-id", "m", "--base-url", url, *options)


def text_study(site, n_cases):
    (site.folder / "study.yaml").write_text(TEMPLATE)
    (site.folder / "cases.csv").write_text("case_id,context\n" + "".join(f"c{n},Case {n}.\n" for n in range(n_cases)))
    site.run("study", "create", "s", "--template", site.folder / "study.yaml")
    site.run("import", "cases", "s", site.folder / "cases.csv")


def statuses(site):
    return Counter(row["status"] for row in site.table("s", "responses"))


def test_ptbxl_goes_from_import_to_scores(site):
    site.run("study", "create", "s", "--template", "ecgbench")
    site.run("import", "cases", "s", shared_data("ptbxl"), "--task", "ptbxl-super")
    references = {row["case_id"]: set(row["superclass"].split(";")) for row in site.table("s", "references")}
    assert references == ptbxl.superclasses()
    assert len(references) == 170
    counts = Counter(label for labels in references.values() for label in labels)
    assert counts == {"NORM": 66, "STTC": 55, "CD": 46, "MI": 43, "HYP": 23}

    site.start_worker()
    with ModelServer(reply="No evidence of MI. superclass: STTC; CD") as server:
        add_model(site, server.url)
        site.run("run", "s", "--model", "m")
    site.run("run", "s", "--model", "majority-baseline")
    assert [len(request.images) for request in server.requests] == [1] * 180

    rows = [row for row in site.table("s", "scores") if row["field"] == "superclass" and not row["label"]]
    scores = {(row["model"], row["metric"]): row for row in rows}
    for model, answer in {"m": {"STTC", "CD"}, "majority-baseline": {"NORM"}}.items():
        found = [float(scores[model, metric]["value"]) for metric in ("accuracy", "f1")]
        assert found == pytest.approx(ptbxl.accuracy_and_f1(lambda ecg, answer=answer: answer))
        assert scores[model, "accuracy"]["n_cases"] == "170"


def test_a_corrupt_record_is_named_and_the_rest_import(site):
    folder = shutil.copytree(shared_data("ptbxl"), site.folder / "ptbxl", copy_function=shutil.copyfile)
    record = folder / "records500/00000/00009_hr.dat"
    record.write_bytes(record.read_bytes()[:1000])
    site.run("study", "create", "s", "--template", "ecg-report")
    assert "00009_hr" in site.run("import", "cases", "s", folder, status=1).stderr
    assert len({row["case_id"] for row in site.table("s", "cases")}) == 179


def test_each_fault_of_a_model_is_named_and_the_run_resumes_after_it(site):
    text_study(site, 6)
    site.environment |= {"WRONG": "wrong-key", "RIGHT": "right-key"}
    site.start_worker()
    run, port = ["run", "s", "--model", "m"], free_port()
    add_model(site, f"http://127.0.0.1:{port}/v1", "--key-env", "WRONG")
    assert f"127.0.0.1:{port}" in site.run(*run, status=1).stderr.splitlines()[-1]

    def reply(request):
        return HttpError(400, "Too long") if "Case 3" in request.text else "yes"

    with ModelServer(reply=reply, key="right-key") as server:
        site.run("model", "change", "m", "--base-url", server.url)
        said = site.run(*run, "--resume", status=1).stderr
        assert "key" in said.splitlines()[-1]
        assert "wrong-key" not in said

        site.run("model", "change", "m", "--key-env", "RIGHT")
        assert "Too long" in site.run(*run, "--resume", status=1).stderr
        assert statuses(site) == {"answered": 5, "failed": 1}

        server.reply, asked = "no", len(server.requests)
        site.run(*run, "--resume")
        site.run(*run, "--resume")
    assert (statuses(site), len(server.requests)) == ({"answered": 6}, asked + 1)


def test_an_interrupted_run_keeps_the_replies_on_their_way(site):
    text_study(site, 8)
    site.start_worker()
    interrupted = threading.Event()
    with ModelServer(reply=lambda request: interrupted.wait(120) and "yes") as server:
        add_model(site, server.url)
        run = site.start("run", "s", "--model", "m")
        eventually(lambda: len(server.requests) == 4)
        run.terminate()
        run.said("(Paused)")
        interrupted.set()
        assert run.wait(60) == 1
        site.run("run", "s", "--model", "m", "--resume")
    assert (statuses(site), len(server.requests)) == ({"answered": 8}, 8)


def test_mistakes_get_one_line_that_names_the_cause(site):
    site.run("study", "create", "s")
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
        (line,) = site.run(*arguments, status=1).stderr.splitlines()
        assert cause in line
    closed = f"postgres://127.0.0.1:{free_port()}/x"
    assert "database cannot be opened" in site.run("study", "list", status=1, DATABASE_URL=closed).stderr
    assert "needs REDIS_URL" in site.run("worker", status=1, REDIS_URL="").stderr

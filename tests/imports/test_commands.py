import csv
import json
import subprocess
import sys

import pytest
from PIL import Image

from annotations.reads.models import Reference
from ecgreview.cli import console
from ecgreview.cli.main import main
from tests import factories
from tests.ecg import writers
from tests.ecg.writers import saved
from tests.imports.importing import ecg, keys
from tests.needs import shared_data


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `ecgreview` in this process, and gives its exit status, stdout and stderr."""
    monkeypatch.setattr(console, "prepare", lambda: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ecgreview", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_a_rejection_exits_1_names_its_cause_and_keeps_the_rest(command, study, tmp_path):
    ecg(tmp_path / "in" / "good")
    saved(tmp_path / "in" / "rateless.csv", writers.csv(n=1200))

    status, _, said = command("import", "cases", "small", tmp_path / "in", "--report", tmp_path / "report.csv")

    assert (status, keys(study)) == (1, ["good"])
    assert "Rejected: rateless.csv: The file does not state its sampling rate" in said
    assert "--rate" in said
    with (tmp_path / "report.csv").open(encoding="utf-8") as file:
        lines = [(row["origin"], row["outcome"], row["case_id"]) for row in csv.DictReader(file)]
    assert lines == [("good.hea", "created", "good"), ("rateless.csv", "rejected", "")]

    status, _, said = command("import", "cases", "small", tmp_path / "in", "--rate", 500)
    assert status == 0
    assert "1 created, 1 already there, 0 rejected" in said


def test_an_unknown_task_is_refused_before_anything_is_stored(command, study, tmp_path):
    status, _, said = command("import", "cases", "small", ecg(tmp_path / "a"), "--task", "nope")

    assert (status, keys(study), study.batches.count()) == (1, [], 0)
    assert "no task 'nope'" in said


def test_naming_a_task_that_a_benchmark_offers_adds_it(command, study):
    assert command("import", "cases", "small", shared_data("ptbxl"), "--task", "ptbxl-super")[0] == 0

    assert study.cases.count() == 180
    assert Reference.objects.filter(item__task__slug="ptbxl-super").count() == 170


def test_tables_of_answers_take_their_options_from_the_command(command, study, tmp_path):
    factories.case(study, "a")
    path = saved(tmp_path / "t.csv", "case_id,heart_rate,rhythm,findings\na,70,regular,none\n")

    for kind, *options in (("references",), ("reads", "--reader", "Ann"), ("responses", "--model", "net")):
        status, _, said = command("import", kind, "small", path, "--task", "read", *options)
        assert (status, "1 created" in said) == (0, True), said


def test_exported_cases_import_again(command, study, tmp_path):
    text = (
        "case_id,patient_id,context,task,item_id,question,verbatim,item_context,options,turns,exclusion,age,site\n"
        '007,12,=Pain,read,q,Rhythm?,true,Later,"[""a;b"", ""c""]",Why?,Poor quality,61.5,North\n'
        "8,,,report,,,,,,,,,\n"
    )
    command("import", "cases", "small", saved(tmp_path / "t.csv", text))
    factories.study("copy")

    command("export", "small", "cases", "-o", tmp_path / "first.csv")
    assert "2 already there" in command("import", "cases", "small", tmp_path / "first.csv")[2]
    assert command("import", "cases", "copy", tmp_path / "first.csv")[0] == 0
    command("export", "copy", "cases", "-o", tmp_path / "second.csv")

    assert "Poor quality" in (tmp_path / "first.csv").read_text()
    assert (tmp_path / "second.csv").read_text() == (tmp_path / "first.csv").read_text()


def test_ecg_info_agrees_with_other_readers_on_every_real_sample(command):
    for name, expected in json.loads(shared_data("expected.json").read_text()).items():
        status, printed, _ = command("ecg", "info", shared_data(name), *(["--rate", 500] if ".csv" in name else []))

        info, extremes = json.loads(printed), expected.get("first_10_s", expected)
        assert (status, info["sampling_rate_hz"]) == (0, expected["sampling_rate_hz"] or 500), name
        assert info["n_samples"] == (5000 if "first_10_s" in expected else expected["n_samples"]), name
        assert tuple(info["leads"]) == writers.TWELVE, name
        for lead in ("I", "V1"):
            found = {"min": info["leads"][lead]["min_mv"], "max": info["leads"][lead]["max_mv"]}
            assert found == pytest.approx(extremes[f"lead_{lead}_mV"], abs=0.001), name


def test_ecg_info_names_the_option_that_is_missing(command, tmp_path):
    status, printed, said = command("ecg", "info", saved(tmp_path / "a.csv", writers.csv()))

    assert (status, printed) == (1, "")
    assert "Use --rate." in said


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("a.JPG", "JPEG"), ("a.tiff", "TIFF")])
def test_ecg_render_draws_a_page_260_mm_wide(command, tmp_path, name, kind):
    assert command("ecg", "render", ecg(tmp_path / "a"), "-o", tmp_path / name, "--dpi", 127)[0] == 0

    with Image.open(tmp_path / name) as image:
        assert (image.format, image.width) == (kind, 260 * 5 + 1)


def test_ecg_commands_need_neither_django_nor_a_home(tmp_path):
    script = (
        "import sys; from ecgreview.cli.main import app; app(standalone_mode=False); print('django' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, "ecg", "info", ecg(tmp_path / "a")], capture_output=True)

    assert done.stdout.split()[-1] == b"False"

import csv
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from annotations.reads.models import Reference
from tests import factories
from tests.ecg import writers
from tests.ecg.writers import saved
from tests.imports.importing import ecg, keys
from tests.needs import shared_data


def test_a_rejection_exits_1_names_its_cause_and_keeps_the_rest(cli, study, tmp_path):
    ecg(tmp_path / "in" / "good")
    saved(tmp_path / "in" / "rateless.csv", writers.csv(n=1200))

    said = cli.run("import", "cases", "small", tmp_path / "in", "--report", tmp_path / "report.csv", status=1).stderr

    assert keys(study) == ["good"]
    assert "Rejected: rateless.csv: The file does not state its sampling rate" in said
    assert "--rate" in said
    with (tmp_path / "report.csv").open(encoding="utf-8") as file:
        lines = [(row["origin"], row["outcome"], row["case_id"]) for row in csv.DictReader(file)]
    assert lines == [("good.hea", "created", "good"), ("rateless.csv", "rejected", "")]

    said = cli.run("import", "cases", "small", tmp_path / "in", "--rate", 500).stderr
    assert "1 created, 1 already there, 0 rejected" in said


def test_an_unknown_task_is_refused_before_anything_is_stored(cli, study, tmp_path):
    said = cli.run("import", "cases", "small", ecg(tmp_path / "a"), "--task", "nope", status=1).stderr

    assert (keys(study), study.batches.count()) == ([], 0)
    assert "no task 'nope'" in said


def test_naming_a_task_that_a_benchmark_offers_adds_it(cli, study):
    cli.run("import", "cases", "small", shared_data("ptbxl"), "--task", "ptbxl-super")

    assert study.cases.count() == 180
    assert Reference.objects.filter(item__task__slug="ptbxl-super").count() == 170


def test_tables_of_answers_take_their_options_from_the_command(cli, study, tmp_path):
    factories.case(study, "a")
    path = saved(tmp_path / "t.csv", "case_id,heart_rate,rhythm,findings\na,70,regular,none\n")

    for kind, *options in (("references",), ("reads", "--reader", "Ann"), ("responses", "--model", "net")):
        said = cli.run("import", kind, "small", path, "--task", "read", *options).stderr
        assert "1 created" in said


def test_exported_cases_import_again(cli, study, tmp_path):
    text = (
        "case_id,patient_id,context,task,item_id,question,verbatim,item_context,options,turns,exclusion,age,site\n"
        '007,12,=Pain,read,q,Rhythm?,true,Later,"[""a;b"", ""c""]",Why?,Poor quality,61.5,North\n'
        "8,,,report,,,,,,,,,\n"
    )
    cli.run("import", "cases", "small", saved(tmp_path / "t.csv", text))
    factories.study("copy")

    cli.run("export", "small", "cases", "-o", tmp_path / "first.csv")
    assert "2 already there" in cli.run("import", "cases", "small", tmp_path / "first.csv").stderr
    cli.run("import", "cases", "copy", tmp_path / "first.csv")
    cli.run("export", "copy", "cases", "-o", tmp_path / "second.csv")

    assert "Poor quality" in (tmp_path / "first.csv").read_text()
    assert (tmp_path / "second.csv").read_text() == (tmp_path / "first.csv").read_text()


def test_ecg_info_agrees_with_other_readers_on_every_real_sample(cli):
    for name, expected in json.loads(shared_data("expected.json").read_text()).items():
        printed = cli.run("ecg", "info", shared_data(name), *(["--rate", 500] if ".csv" in name else [])).stdout

        info, extremes = json.loads(printed), expected.get("first_10_s", expected)
        assert info["sampling_rate_hz"] == (expected["sampling_rate_hz"] or 500), name
        assert info["n_samples"] == (5000 if "first_10_s" in expected else expected["n_samples"]), name
        assert tuple(info["leads"]) == writers.TWELVE, name
        for lead in ("I", "V1"):
            found = {"min": info["leads"][lead]["min_mv"], "max": info["leads"][lead]["max_mv"]}
            assert found == pytest.approx(extremes[f"lead_{lead}_mV"], abs=0.001), name


def test_ecg_info_names_the_option_that_is_missing(cli, tmp_path):
    done = cli.run("ecg", "info", saved(tmp_path / "a.csv", writers.csv()), status=1)

    assert done.stdout == ""
    assert "Use --rate." in done.stderr


@pytest.mark.parametrize(("name", "kind"), [("a.png", "PNG"), ("a.JPG", "JPEG"), ("a.tiff", "TIFF")])
def test_ecg_render_draws_a_page_260_mm_wide(cli, tmp_path, name, kind):
    cli.run("ecg", "render", ecg(tmp_path / "a"), "-o", tmp_path / name, "--dpi", 127)

    with Image.open(tmp_path / name) as image:
        assert (image.format, image.width) == (kind, 260 * 5 + 1)


def test_ecg_commands_need_neither_django_nor_a_home(tmp_path):
    script = (
        "import sys; from ecgreview.cli.main import app; app(standalone_mode=False); print('django' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, "ecg", "info", ecg(tmp_path / "a")], capture_output=True)

    assert done.stdout.split()[-1] == b"False"


def test_a_command_that_reads_no_ecg_starts_without_their_readers(tmp_path):
    script = (
        "import sys; from ecgreview.installation import start; start(); print({'numpy', 'PIL'} & sys.modules.keys())"
    )
    environment = os.environ | {"ECGREVIEW_HOME": str(tmp_path), "DJANGO_SETTINGS_MODULE": "ecgreview.settings"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)

    assert done.stdout.split() == [b"set()"]

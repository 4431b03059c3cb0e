import csv
import shutil
from collections import Counter
from itertools import chain

import pytest

from annotations.cases.models import Item
from annotations.errors import Refusal
from annotations.reads.models import Reference
from tests import factories
from tests.imports.benchmarks.miniatures import ptbxl, reasons, references, signal, warnings
from tests.imports.importing import run_import
from tests.needs import shared_data

TASKS = ["ptbxl-super", "ptbxl-sub", "ptbxl-form", "ptbxl-rhythm"]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_real_records_give_the_published_superclasses(study):
    batch = run_import(study, "cases", shared_data("ptbxl"))

    found = references(study, "ptbxl-super")
    assert reasons(batch) == []
    assert (study.cases.count(), Item.objects.filter(task__slug="ptbxl-super").count(), len(found)) == (180, 180, 170)
    assert Counter(chain(*found.values())) == {"NORM": 66, "STTC": 55, "CD": 46, "MI": 43, "HYP": 23}
    assert len(set(study.cases.values_list("patient", flat=True))) == 159


def test_each_of_the_71_statements_is_classed_as_scp_statements_has_it(study, tmp_path):
    statements = {row[""]: row for row in rows_of(shared_data("ptbxl", "scp_statements.csv"))}
    table = ptbxl(tmp_path, ["{}"]) / "ptbxl_database.csv"
    rows = [f"{n},\"{{'{code}': 0.0}}\",records500/00000/00001_hr\n" for n, code in enumerate(statements)]
    table.write_text("ecg_id,scp_codes,filename_hr\n" + "".join(rows))

    run_import(study, "cases", tmp_path, tasks=TASKS)

    numbered = {str(n): (code, row) for n, (code, row) in enumerate(statements.items())}
    assert len(numbered) == 71
    for task, column in (("ptbxl-super", "diagnostic_class"), ("ptbxl-sub", "diagnostic_subclass")):
        assert references(study, task) == {n: [row[column]] for n, (_, row) in numbered.items() if row[column]}
    for task, column in (("ptbxl-form", "form"), ("ptbxl-rhythm", "rhythm")):
        assert references(study, task) == {n: [code] for n, (code, row) in numbered.items() if row[column]}


def test_a_likelihood_of_zero_counts_and_a_record_without_a_diagnosis_has_no_reference(study, tmp_path):
    run_import(study, "cases", ptbxl(tmp_path))

    assert references(study, "ptbxl-super") == {"1": ["NORM"], "2": ["MI", "HYP"]}
    assert Item.objects.filter(task__slug="ptbxl-super", case__key="3").exists()
    assert references(study, "ptbxl-report") == {"1": "befund 1", "2": "befund 2", "3": "befund 3"}
    assert set(Item.objects.values_list("task__slug", flat=True)) == {"ptbxl-super", "ptbxl-report"}


def test_cases_hold_demographics_and_folds_but_no_label_report_or_date(study, tmp_path):
    run_import(study, "cases", ptbxl(tmp_path))

    common = {"dataset": "PTB-XL", "site": "2"}
    assert [(case.context, case.metadata) for case in study.cases.order_by("key")] == [
        ("", common | {"age": 56, "sex": "female", "fold": 8, "split": "train"}),
        ("", common | {"age": 90, "sex": "male", "fold": 9, "split": "validation"}),
        ("", common | {"sex": "female", "fold": 10, "split": "test"}),
    ]


def test_500_hz_is_preferred_and_100_hz_stands_in_with_a_warning(study, tmp_path):
    for path in ptbxl(tmp_path).glob("records500/*/00002_hr.*"):
        path.unlink()

    batch = run_import(study, "cases", tmp_path)

    assert [signal(study, key).rate_hz for key in "123"] == [500, 100, 500]
    assert "taken at 100 Hz" in warnings(batch)


def test_a_corrupt_or_missing_record_is_rejected_with_its_cause_and_the_rest_import(study, tmp_path):
    (ptbxl(tmp_path) / "records500/00000/00001_hr.dat").write_bytes(b"short")
    for path in tmp_path.glob("*/*/00003_*"):
        path.unlink()

    corrupt, missing = reasons(run_import(study, "cases", tmp_path))

    assert "00001_hr.hea" in corrupt
    assert "damaged" in corrupt
    assert "00003_hr is missing" in missing
    assert [case.key for case in study.cases.all()] == ["2"]


def test_unreadable_statements_reject_their_row_and_unknown_ones_are_warned_of(study, tmp_path):
    batch = run_import(study, "cases", ptbxl(tmp_path, ["{'NORM': 100.0, 'SR'", "{'NORM': 1, 'NOVEL': 1}"]))

    assert reasons(batch)[0].startswith("Row 2, column scp_codes")
    assert "NOVEL is not a statement" in warnings(batch)


def test_a_path_in_the_table_cannot_leave_the_upload(study, tmp_path):
    ptbxl(tmp_path / "outside")
    table = ptbxl(tmp_path / "upload") / "ptbxl_database.csv"
    table.write_text(table.read_text().replace("records500/00000/00001", "../outside/records500/00000/00001"))

    assert "outside the folder" in reasons(run_import(study, "cases", table.parent))[0]


def test_a_zip_with_a_top_folder_and_a_renamed_table_is_recognised_and_imports_once(study, tmp_path):
    folder = ptbxl(tmp_path / "zipped" / "ptb-xl-1.0.3")
    (folder / "ptbxl_database.csv").rename(folder / "my selection.csv")
    archive = shutil.make_archive(tmp_path / "upload", "zip", folder.parent)

    first, second = (run_import(study, "cases", archive) for _ in range(2))

    assert first.benchmark == "PTB-XL"
    assert [list(batch.outcomes.values_list("status", flat=True)) for batch in (first, second)] == [
        ["created"] * 3,
        ["present"] * 3,
    ]


def test_records_that_a_shortened_table_omits_do_not_become_cases(study, tmp_path):
    table = ptbxl(tmp_path) / "ptbxl_database.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:2]))

    batch = run_import(study, "cases", tmp_path)

    assert study.cases.count() == 1
    assert "does not list" in reasons(batch, "ignored")[0]


def test_an_empty_table_stops_the_records_from_importing_without_labels(study, tmp_path):
    (ptbxl(tmp_path) / "ptbxl_database.csv").write_text("")

    with pytest.raises(Refusal, match="empty or altered"):
        run_import(study, "cases", tmp_path)


def test_a_table_as_a_european_spreadsheet_saves_it_gives_the_same_cases(study, tmp_path):
    table = ptbxl(tmp_path) / "ptbxl_database.csv"
    header = "ECG ID;Patient ID;Age;Sex;SCP Codes;Filename HR"
    row = "00002;102,0;56,0;1;{'IMI': 0.0, 'LVH': 50.0};records500\\00000\\00002_hr"
    table.write_text(f"My selection\n\n{header}\n{row}\n", encoding="utf-16")

    run_import(study, "cases", tmp_path)

    assert references(study, "ptbxl-super") == {"2": ["MI", "HYP"]}
    assert study.cases.get().metadata == {"dataset": "PTB-XL", "age": 56, "sex": "female"}


def test_naming_the_table_alone_brings_the_records_beside_it(study, tmp_path):
    run_import(study, "cases", ptbxl(tmp_path) / "ptbxl_database.csv", tasks=["ptbxl-rhythm"])

    assert references(study, "ptbxl-rhythm") == {"1": ["SR"], "3": ["AFIB"]}
    assert Item.objects.count() == 3


@pytest.mark.django_db
def test_tasks_tied_to_no_benchmark_get_items_without_references(tmp_path):
    study = factories.study("own", "ecg-report")

    batch = run_import(study, "cases", ptbxl(tmp_path))

    assert (Item.objects.count(), Reference.objects.count()) == (9, 0)
    assert "ptbxl-super" in warnings(batch)


@pytest.mark.django_db
def test_a_leads_own_task_takes_the_labels_it_offers_and_leaves_the_others_unknown(tmp_path):
    field = "{slug: seen, kind: labels, options: [Noise, hyp, NORM]}"
    study = factories.study(
        "own", f"name: Own\ntasks: [{{slug: t, prompt: P, benchmark: ptbxl-super, fields: [{field}]}}]"
    )

    batch = run_import(study, "cases", ptbxl(tmp_path))

    reference = Reference.objects.get(item__case__key="2")
    assert (reference.values, reference.unknown) == ({"seen": ["hyp"]}, {"seen": ["Noise"]})
    assert "has no option MI" in warnings(batch)

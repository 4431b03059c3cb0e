import csv

import pytest

from annotations.cases.models import Item
from ecgreview.imports.benchmarks.diagnoses import diagnoses_of, draw_question, ruled_out
from tests import factories
from tests.imports.benchmarks.miniatures import reasons, references, warnings, write_record
from tests.imports.importing import run_import
from tests.needs import shared_data

COLUMNS = {"cpsc": "CPSC", "chapman": "Chapman_Shaoxing", "ningbo": "Ningbo", "georgia": "Georgia"}
LABEL_TASKS = ["chapman-labels", "ningbo-labels", "georgia-labels"]


def records(folder, **diagnoses):
    for name, codes in diagnoses.items():
        write_record(folder / name, comments=["Age: 61", "Sex: Female", f"Dx: {codes}", "Rx: Unknown"])
    return folder


def test_the_parent_of_the_four_real_folders_imports_with_one_true_option_in_each_question(study):
    tasks = ["cpsc", "csn", "g12", *LABEL_TASKS]
    batch = run_import(study, "cases", shared_data("challenge"), tasks=tasks)

    assert reasons(batch) == []
    assert "not a known" not in warnings(batch)
    assert [len(references(study, task)) for task in tasks] == [24, 39, 16, 24, 15, 16]
    assert references(study, "cpsc")["A0001"] == ["RBBB"]
    labels = {key: value for task in LABEL_TASKS for key, value in references(study, task).items()}
    assert labels["JS00001"] == ["Atrial fibrillation", "Right bundle branch block", "Abnormal T wave"]
    right = references(study, "csn") | references(study, "g12")
    for item in Item.objects.filter(task__slug__in=["csn", "g12"]):
        assert len(set(item.options)) == 8
        assert set(item.options) & set(labels[item.case.key]) == {right[item.case.key]}


@pytest.mark.parametrize("source", COLUMNS)
def test_the_vocabulary_has_each_code_that_the_organisers_count_in_a_source(source):
    used = set()
    for name in ("dx_mapping_scored.csv", "dx_mapping_unscored.csv"):
        with shared_data("challenge", name).open(encoding="utf-8") as file:
            used |= {row["SNOMEDCTCode"] for row in csv.DictReader(file) if int(row[COLUMNS[source]])}

    assert used <= {code for diagnosis in diagnoses_of(source) for code in diagnosis.codes}
    assert all(diagnosis.codes & used for diagnosis in diagnoses_of(source))


def test_abbreviations_and_codes_give_the_same_cpsc_labels(study, tmp_path):
    folder = records(tmp_path, A0001="Normal", A0002="426783006", A0003="PVC,I-AVB", A0004="164884008,270492004")

    run_import(study, "cases", folder)

    assert list(references(study, "cpsc").values()) == [["NORM"], ["NORM"], ["I-AVB", "PVC"], ["I-AVB", "PVC"]]
    assert study.cases.get(key="A0001").metadata == {"dataset": "CPSC 2018", "age": 61, "sex": "female"}


def test_equivalent_codes_are_one_label(study, tmp_path):
    folder = records(tmp_path, JS20001="713427006,59118001", JS20002="59118001", JS20003="713427006")

    run_import(study, "cases", folder, tasks=["ningbo-labels"])

    assert list(references(study, "ningbo-labels").values()) == [["Right bundle branch block"]] * 3


def test_an_unknown_code_is_warned_of_and_draws_no_question(study, tmp_path):
    folder = records(tmp_path, E00001="164889003,12345", E00002="12345", E00003="")

    batch = run_import(study, "cases", folder, tasks=["georgia-labels", "g12"])

    assert references(study, "georgia-labels") == {"E00001": ["Atrial fibrillation"]}
    assert not Item.objects.filter(task__slug="g12").exists()
    assert "12345 is not a known diagnosis" in warnings(batch)
    assert "states no diagnosis" in warnings(batch)


@pytest.mark.django_db
def test_the_same_seed_gives_the_same_question_and_another_seed_another(tmp_path):
    folder, drawn = records(tmp_path, E00001="164889003,164909002"), []
    for number, seed in enumerate((0, 0, 1)):
        study = factories.study(f"study{number}", "ecgbench")
        run_import(study, "cases", folder, seed=seed)
        drawn.append(Item.objects.get(case__study=study).options)

    assert drawn[0] == drawn[1] != drawn[2]


def test_the_right_option_falls_on_every_letter_about_equally():
    places = [draw_question(["right"], list("abcdefghij"), str(seed))[1].index("right") for seed in range(800)]

    assert all(70 < places.count(place) < 130 for place in range(8))


@pytest.mark.parametrize(
    ("source", "labelled", "also_true"),
    [
        ("ningbo", "Sinus bradycardia", {"Bradycardia", "Sinus rhythm"}),
        ("georgia", "Left axis deviation", {"Sinus rhythm", "Left anterior fascicular block"}),
        ("georgia", "Left bundle branch block", {"Bundle branch block", "Abnormal T wave"}),
        ("chapman", "First-degree AV block", {"AV block", "Prolonged PR interval"}),
        ("ningbo", "Atrial flutter", {"Atrial fibrillation", "Supraventricular tachycardia"}),
    ],
)
def test_what_a_diagnosis_implies_is_never_a_wrong_option(source, labelled, also_true):
    (true,) = (diagnosis for diagnosis in diagnoses_of(source) if diagnosis.name == labelled)

    assert not {diagnosis.name for diagnosis in ruled_out(source, [true])} & {labelled, *also_true}


def test_a_cpsc_question_needs_seven_classes_that_the_record_lacks(study, tmp_path):
    folder = records(tmp_path, A0001="AF,RBBB", A0002="AF,RBBB,PVC")

    batch = run_import(study, "cases", folder, tasks=["cpsc-choice"])

    item = Item.objects.get()
    assert item.case.key == "A0001"
    assert len({"Atrial fibrillation", "Right bundle branch block"} & set(item.options)) == 1
    assert "No eight-option question" in warnings(batch)


def test_naming_a_task_leaves_out_the_other_sources(study, tmp_path):
    records(tmp_path / "cpsc" / "g1", A0001="AF")
    records(tmp_path / "georgia" / "g1", E00001="164889003")

    run_import(study, "cases", tmp_path, tasks=["cpsc"])

    assert [case.key for case in study.cases.all()] == ["A0001"]


def test_a_signal_without_its_header_is_rejected(study, tmp_path):
    (records(tmp_path, A0001="AF", A0002="AF") / "A0002.hea").unlink()

    assert "A0002.hea" in reasons(run_import(study, "cases", tmp_path))[0]


def test_a_hospitals_records_with_similar_names_are_not_the_challenges(study, tmp_path):
    write_record(tmp_path / "A0001")

    assert not run_import(study, "cases", tmp_path).benchmark

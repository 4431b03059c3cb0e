"""Figures that others have published, or that another library computes from real data."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from annotations.studies.models import Role
from tests import factories
from tests.needs import shared_data
from tests.results.studies import answers, items, one, reads, scores, table, template

RELIABILITY = Path(__file__).parent.parent / "fixtures" / "reliability"
CODE_LABELS = ["1dAVb", "RBBB", "LBBB", "SB", "AF", "ST"]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def reliability(db):
    def values(row):
        fields = ("rhythm", "axis", "p_wave", "qrs", "st_t", "qtc")
        return {"heart_rate": float(row["heart_rate"]), **{field: row[field] for field in fields}}

    study = factories.study(template="ecg-reliability")
    truth = rows_of(RELIABILITY / "truth.csv")
    by_case = dict(zip([row["case_id"] for row in truth], items(study, [values(row) for row in truth]), strict=True))
    runs = defaultdict(list)
    for row in rows_of(RELIABILITY / "responses.csv"):
        runs[row["model"], int(row["repeat"])].append(row)
    for (model, repeat), rows in runs.items():
        answers(model, [by_case[row["case_id"]] for row in rows], [values(row) for row in rows], repeat)
    return study


def test_the_command_line_gives_all_157_numbers_of_the_reliability_paper(cli, tmp_path):
    cases, written = tmp_path / "cases.csv", tmp_path / "scores.csv"
    cases.write_text("\n".join(["case_id", *(row["case_id"] for row in rows_of(RELIABILITY / "truth.csv"))]))
    for command in (
        ("study", "create", "paper", "--template", "ecg-reliability"),
        ("import", "cases", "paper", cases),
        ("import", "references", "paper", RELIABILITY / "truth.csv"),
        ("import", "responses", "paper", RELIABILITY / "responses.csv"),
        ("export", "paper", "scores", "--intervals", "pooled", "-o", written),
    ):
        cli.run(*command)
    rows = [row for row in rows_of(written) if row["task"] and not row["label"]]
    metrics = {
        "accuracy_pct": ("accuracy", 100, 1),
        "fleiss_kappa": ("fleiss_kappa", 1, 3),
        "mean_fleiss_kappa": ("fleiss_kappa", 1, 3),
        "mae_bpm": ("mae", 1, 1),
        "run_mae_sd_bpm": ("run_mae_sd", 1, 1),
    }
    checked = 0
    for printed in rows_of(RELIABILITY / "expected.csv"):
        (metric, factor, decimals), model = metrics[printed["metric"]], printed["model"]
        if model == "majority-baseline":
            metric, model = "majority_baseline", "model-c"
        row = one(rows, metric=metric, field=printed["field"].replace("overall", ""), model=model)
        for column in ("value", "ci_low", "ci_high"):
            if printed[column]:
                assert round(float(row[column]) * factor, decimals) == float(printed[column]), printed
                checked += 1
    assert checked == 157


def test_by_default_repeats_are_clustered_by_patient(reliability):
    find = scores(reliability)
    rhythm = find("accuracy", "rhythm", model="model-a")
    assert (round(100 * rhythm["ci_low"], 1), round(100 * rhythm["ci_high"], 1)) == (58.4, 94.5)
    assert (rhythm["n_patients"], rhythm["n_cases"], rhythm["n_responses"]) == (13, 13, 65)
    assert find("raw_agreement", "rhythm", model="model-a")["value"] == pytest.approx(0.9231, abs=5e-5)
    assert find("gwet_ac1", "rhythm", model="model-a")["value"] == pytest.approx(0.9157, abs=5e-5)
    assert find("icc", "heart_rate", model="model-a")["value"] == pytest.approx(0.7474, abs=5e-5)
    assert find("score", model="model-a")["value"] == pytest.approx(64.4, abs=0.05)
    keys = [tuple(row.values())[:8] for row in find.rows]
    assert len(set(keys)) == len(keys)


def code_labels(name):
    rows = rows_of(shared_data("code_test", "annotations", f"{name}.csv"))
    return [{"findings": [label for label in CODE_LABELS if row[label] == "1"]} for row in rows]


@pytest.fixture
def code_test(db):
    study = factories.study(template=template(f"{{slug: findings, kind: labels, options: {CODE_LABELS}}}"))
    return study, items(study, code_labels("gold_standard"))


def test_code_test_gives_the_published_f1_and_scikit_learns_areas(code_test):
    study, asked = code_test
    published = {
        "dnn": [0.897, 0.944, 1.000, 0.882, 0.870, 0.960],
        "cardiology_residents": [0.776, 0.917, 0.947, 0.882, 0.769, 0.882],
        "emergency_residents": [0.719, 0.852, 0.912, 0.848, 0.696, 0.946],
        "medical_students": [0.732, 0.928, 0.915, 0.750, 0.706, 0.873],
    }
    chances = np.load(shared_data("code_test", "dnn_probabilities.npy"))
    stated = [{"findings": dict(zip(CODE_LABELS, row, strict=True))} for row in chances.tolist()]
    for name in published:
        answers(name, asked, code_labels(name), probabilities=stated if name == "dnn" else None)
    find = scores(study)
    for name, expected in published.items():
        assert [round(find("f1", "findings", label, model=name)["value"], 3) for label in CODE_LABELS] == expected
    truth = [[label in row["findings"] for label in CODE_LABELS] for row in code_labels("gold_standard")]
    for metric, oracle in (("auroc", roc_auc_score), ("auprc", average_precision_score)):
        ours = [find(metric, "findings", label, model="dnn")["value"] for label in CODE_LABELS]
        assert ours == pytest.approx(oracle(truth, chances, average=None))
        assert find(metric, "findings", model="dnn")["value"] == pytest.approx(oracle(truth, chances))
    assert {row["model"] for row in find.rows if row["metric"] == "auroc"} == {"dnn"}
    assert [find("f1", "findings", label, model="dnn")["n_positive"] for label in CODE_LABELS] == [
        28,
        34,
        30,
        16,
        13,
        37,
    ]


def test_code_test_gives_the_cardiologists_published_kappa(code_test):
    study, asked = code_test
    for name in ("cardiologist2", "cardiologist1"):
        reads(name, asked, code_labels(name))
    rows = table(study, "agreement")
    pair = {"rater_a": "cardiologist1", "rater_b": "cardiologist2", "metric": "cohen_kappa", "n_cases": 827}
    kappas = [round(one(rows, label=label, **pair)["value"], 3) for label in CODE_LABELS]
    assert kappas == [0.741, 0.955, 0.964, 0.844, 0.831, 0.902]


def test_kqa_gives_its_recall_and_the_kappa_of_its_three_graders(db):
    study = factories.study(template=template("{slug: report, kind: text}", primary_metric="key_point_recall"))
    graders = [factories.member(study, f"grader {n}", Role.GRADER) for n in range(3)]
    verdicts = {"Entailment": "covered", "Neutral": "missed", "Contradiction": "contradicted"}
    graded = defaultdict(list)
    for row in rows_of(shared_data("kqa", "NLI_medical_annotator.csv")):
        graded[row["Question"], row["llm_x"]].append(row)
    for n, ((_, model), claims) in enumerate(graded.items()):
        item = factories.item(factories.case(study, f"answer-{n}"), "read")
        factories.reference(item, *(f"{m}. {claim['claim']}" for m, claim in enumerate(claims)))
        response = factories.response(item, model, claims[0]["answer"])
        for m, grader in enumerate(graders):
            factories.grade(response, grader, *(verdicts[claim[f"label_{m}"]] for claim in claims), harm=None)
    find = scores(study)
    recall = {"askk": 38.98, "bard": 51.82, "gpt35": 38.19, "gpt4": 31.32}
    assert {model: round(find("key_point_recall", model=model)["value"], 2) for model in recall} == recall
    assert {row["value"] for row in find.rows if row["metric"] in ("holistic", "composite", "harm_rate")} == {None}
    assert one(table(study, "agreement"), metric="fleiss_kappa")["value"] == pytest.approx(0.7225, abs=5e-5)

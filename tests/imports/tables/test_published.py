"""Published labels and grades, reshaped into our tables, against the figures published with them."""

import csv
import json
from collections import Counter

import numpy as np
import pytest

from annotations.cases.models import Case, Item
from annotations.reads.models import Read, Reference
from evaluations.grading.models import Grade, Verdict
from evaluations.runs.models import Response
from tests import factories
from tests.imports.importing import run_import
from tests.needs import shared_data

LABELS = ["1dAVb", "RBBB", "LBBB", "SB", "AF", "ST"]


def study_of(field, keys):
    study = factories.study("published", f"name: Published\ntasks:\n- {{slug: read, prompt: Read., fields: [{field}]}}")
    task = study.tasks.get()
    cases = Case.objects.bulk_create(Case(study=study, key=key) for key in keys)
    Item.objects.bulk_create(Item(case=case, task=task) for case in cases)
    return study


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def load(db, tmp_path):
    def loaded(study, kind, rows, **options):
        path = tmp_path / "table.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        assert not list(run_import(study, kind, path, **options).outcomes.exclude(status="created").values("reason"))

    return loaded


def test_code_test_gives_the_published_counts_and_keeps_every_probability(load):
    folder = shared_data("code_test")
    study = study_of(f"{{slug: findings, kind: labels, options: {LABELS}}}", range(827))

    def table(name):
        return [{"case_id": n, **row} for n, row in enumerate(rows_of(folder / "annotations" / f"{name}.csv"))]

    abnormal = [row for row in table("gold_standard") if "1" in row.values()]
    load(study, "references", abnormal)
    found = Counter(
        label for values in Reference.objects.values_list("values", flat=True) for label in values["findings"]
    )
    assert [found[label] for label in LABELS] == [28, 34, 30, 16, 13, 37]

    load(study, "reads", table("cardiologist1")[:40], reader="Cardiologist 1")
    assert [read.values["findings"] for read in Read.objects.order_by("pk")] == [
        [label for label in LABELS if row[label] == "1"] for row in table("cardiologist1")[:40]
    ]

    chances = np.load(folder / "dnn_probabilities.npy")[:40].tolist()
    expected = [dict(zip(LABELS, row, strict=True)) for row in chances]
    load(study, "responses", [{"case_id": n, **row} for n, row in enumerate(expected)], model="dnn")
    assert [response.probabilities["findings"] for response in Response.objects.order_by("pk")] == expected


def test_kqa_gives_the_published_verdicts(load):
    rows = rows_of(shared_data("kqa", "NLI_medical_annotator.csv"))
    keys = {question: n for n, question in enumerate(dict.fromkeys(row["Question"] for row in rows))}
    study = study_of("{slug: answer, kind: text}", keys.values())
    verdicts = {"Entailment": "covered", "Neutral": "missed", "Contradiction": "contradicted"}
    names = [{"case_id": keys[row["Question"]], "model": row["llm_x"]} for row in rows]
    claims = {n: [row["claim"] for row in rows if row["Question"] == question] for question, n in keys.items()}

    load(study, "references", [{"case_id": n, "key_points": points} for n, points in claims.items()])
    load(study, "responses", [name | {"text": row["answer"]} for name, row in zip(names, rows, strict=True)])
    graded = [
        name | {"grader": "Majority", "key_point": row["claim"], "verdict": verdicts[row["majority_label"]]}
        for name, row in zip(names, rows, strict=True)
    ]
    load(study, "grades", sorted(graded, key=lambda row: row["key_point"]))
    assert Grade.objects.count() == 38
    assert Counter(Verdict.objects.values_list("value", flat=True)) == {
        "covered": 115,
        "missed": 192,
        "contradicted": 7,
    }

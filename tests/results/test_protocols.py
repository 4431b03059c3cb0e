"""Miniatures of ECGBench and MyoCardBench, from import to the figures that their papers report.

The questions, answers and grades are made up (model-labelled). Expected values are scikit-learn's, or plain sums.
"""

import random
from statistics import mean

import pytest
from sklearn.metrics import f1_score, hamming_loss, roc_auc_score

from tests import factories
from tests.imports.benchmarks.miniatures import write_json, write_picture, write_table
from tests.imports.benchmarks.subsets import DIALOGUE, EIGHT, PICK, SUBSETS
from tests.imports.importing import reasons, run_import
from tests.results.exports.exporting import exported_rows

LABEL_SETS = {
    "ptb-test": ["NORM", "MI", "STTC", "CD", "HYP"],
    "code15-test": ["1dAVb", "RBBB", "LBBB", "SB", "ST", "AF"],
    "cpsc-test": ["AF", "I-AVB", "LBBB", "RBBB", "PAC", "PVC", "STD", "STE"],
}
REFUSAL = "I'm sorry, but I can't help with interpreting medical images."
ALONE = {"ptb-test": [], "code15-test": ["NORM", "ABNORMAL"], "cpsc-test": ["NORM"]}


def imported(study, kind, path, **options):
    assert reasons(run_import(study, kind, path, **options)) == []


def figures(study):
    rows = [row for row in exported_rows(study, "scores") if not row["label"] and row["value"]]
    return {
        (row["model"], row["dimension"] * (not row["task"]), row["task"], row["metric"]): float(row["value"])
        for row in rows
        if not row["field"]
    }


def test_ecgbench_gives_every_figure_of_its_protocol(db, tmp_path):
    study, chance, expected = factories.study("bench", "ecgbench"), random.Random(1), {}
    subsets = {}
    for name, labels in LABEL_SETS.items():
        # As in the whole benchmark, every label occurs in some reference.
        truths = [labels[:3], labels[3:], *([label] for label in ALONE[name]), chance.sample(labels, 2), labels[:1]]
        said = [chance.sample(labels, chance.randint(1, 3)) for _ in truths]
        said[0], said[1:3] = [], truths[1:3]
        subsets[name] = [(";".join(truth), ";".join(own) or REFUSAL) for truth, own in zip(truths, said, strict=True)]
        columns = sorted({label for truth in truths for label in truth})
        y, x = ([[int(label in row) for label in columns] for row in rows] for rows in (truths, said))
        expected[SUBSETS[name][0]] = {
            "f1_all_labels": f1_score(y, x, average="macro"),
            "weighted_f1": f1_score(y, x, average="weighted"),
            "balanced_accuracy_all_labels": roc_auc_score(y, x),
            "hamming_loss": hamming_loss(y, x),
            "score": 100 * f1_score(y, x, average="macro"),
        }
    # A reply that cannot be read is wrong, where the original scorer would draw a letter.
    subsets["csn-test-no-cot"] = [(f"C. {EIGHT[2]}", "(C)"), ("A", "B"), ("G", "It is hard to read this ECG.")]
    subsets["g12-test-no-cot"] = [("H", "H"), ("A", "The answer is A."), ("B", "C"), ("D", "D")]
    subsets["mmmu-ecg"] = [("B", "B"), ("A", REFUSAL)]
    subsets["ecgqa-test"] = [(["atrial flutter"], "atrial flutter"), (["atrial flutter", "lead avf"], "lead aVF")]
    subsets["ptb-test-report"] = [("Sinus rhythm.", "Sinus."), ("Flutter.", "Sinus."), ("Paced.", "")]
    for task, accuracy in {"csn": 1 / 3, "g12": 3 / 4, "mmmu-ecg": 1 / 2, "ecgqa": 1 / 2}.items():
        expected[task] = {"accuracy": accuracy, "score": 100 * accuracy}
    # Ten times the mean of three marks, averaged over replies. An empty reply is 0.
    expected["ptbxl-report"] = {"report_score": (10 * mean([10, 5, 9]) + 10 * mean([0, 3, 0]) + 0) / 3}
    expected["arena"] = {"arena_score": 10 * mean([0, 0, 10])}

    folder, replies = tmp_path / "questions", {}
    for name, pairs in subsets.items():
        question, records = PICK if name[:3] in ("csn", "g12") else SUBSETS[name][2], []
        for n, (truth, _) in enumerate(pairs):
            write_picture(folder / "images" / name / f"{name}{n}.png")
            turns = [{"from": "human", "value": question}, {"from": "gpt", "value": truth}]
            records.append({"id": n, "image": f"{name}/{name}{n}.png", "conversations": turns})
        write_json(folder / f"{name}.json", records)
        replies[name] = [{"question_id": n, "text": text} for n, (_, text) in enumerate(pairs)]
    write_picture(folder / "images" / "arena" / "a.png")
    write_json(folder / "arena.json", [{"id": 0, "image": "arena/a.png", "conversations": DIALOGUE}])
    replies["arena"] = [{"question_id": 0, "golden_convs": DIALOGUE, "predict_convs": [{"answer": "VT."}] * 2}]
    imported(study, "cases", folder)
    for name, lines in replies.items():
        imported(study, "responses", write_json(tmp_path / f"{name}.jsonl", lines), model="m")
    for task, header, marks in [
        ("ptbxl-report", "diagnosis,waveform,rhythm", [(10, 5, 9), (0, 3, 0)]),
        ("arena", "accuracy,completeness,instruction_adherence", [(0, 0, 10)]),
    ]:
        items = study.tasks.get(slug=task).items.order_by("case__key")
        rows = [
            (item.case.key, item.key, task, "m", "J", "judge", *own) for item, own in zip(items, marks, strict=False)
        ]
        header = f"case_id,item_id,task,model,grader,source,{header}"
        imported(study, "grades", write_table(tmp_path / f"{task}.csv", header, rows))

    found = figures(study)
    wanted = {("m", "", task, metric): value for task, own in expected.items() for metric, value in own.items()}
    assert {key: found.get(key) for key in wanted} == pytest.approx(wanted)
    scores = {task: own.get("score", next(iter(own.values()))) for task, own in expected.items()}
    inside = [scores.pop(task) for task in ("ptbxl-super", "ptbxl-report", "code15", "ecgqa")]
    assert found["m", "In-domain", "", "score"] == pytest.approx(mean(inside))
    assert found["m", "Out-of-domain", "", "score"] == pytest.approx(mean(scores.values()))


def test_myocardbench_gives_every_figure_of_its_protocol(db, tmp_path):
    study, chance = factories.study("myo", "myocardbench"), random.Random(2)
    tasks = list(study.tasks.values_list("slug", flat=True))
    sizes = {task: 1 + n % 3 for n, task in enumerate(tasks)} | {"ethics": 3}
    cases, references, responses, grades, earned = [], [], [], [], {}
    for task, n in [(slug, k) for slug in tasks for k in range(sizes[slug])]:
        case = f"{task}-{n}"
        cases.append((case, task, f"Story {case}.", '["Tell", "Wait", "Refer"]' * (task == "ethics")))
        points = [f"Point {k}" for k in range(chance.randint(2, 4))]
        references.append((case, task, *(("", "", "A") if task == "ethics" else ("Text.", "\n".join(points), ""))))
        for model in ("a", "b"):
            if task == "ethics":
                responses.append((case, task, model, {"a": "AAB", "b": "CAC"}[model][n]))
                continue
            verdicts, holistic = [chance.choice(["covered", "missed"]) for _ in points], chance.randint(40, 100)
            responses.append((case, task, model, f"Reply of {model}."))
            grades += [(case, task, model, "Ann", *pair, holistic) for pair in zip(points, verdicts, strict=True)]
            earned.setdefault((model, task), []).append((100 * verdicts.count("covered") / len(points), holistic))
    for kind, header, rows in [
        ("cases", "case_id,task,context,options", cases),
        ("references", "case_id,task,answer,key_points,choice", references),
        ("responses", "case_id,task,model,text", responses),
        ("grades", "case_id,task,model,grader,key_point,verdict,holistic", grades),
    ]:
        imported(study, kind, write_table(tmp_path / f"{kind}.csv", header, rows))

    wanted = {}
    for model, ethics in (("a", 2 / 3), ("b", 1 / 3)):
        scores = {}
        for task in tasks[:-1]:
            recall, holistic = map(mean, zip(*earned[model, task], strict=True))
            scores[task] = (recall + holistic) / 2
            own = {
                "key_point_recall": recall,
                "holistic": holistic,
                "gap": holistic - recall,
                "composite": scores[task],
            }
            wanted |= {(model, "", task, metric): value for metric, value in own.items()}
        scores["ethics"], wanted[model, "", "ethics", "accuracy"] = 100 * ethics, ethics
        values = list(scores.values())
        wanted |= {
            (model, "Full-cycle care", "", "score"): mean(values[:7]),
            (model, "Multimodal interpretation and documentation", "", "score"): mean(values[7:11]),
            (model, "Communication, safety and ethics", "", "score"): mean(values[11:]),
            (model, "", "", "score"): mean(values),
            (model, "", "", "score_item_weighted"): sum(scores[t] * sizes[t] for t in tasks) / sum(sizes.values()),
        }
    found = figures(study)
    assert {key: found.get(key) for key in wanted} == pytest.approx(wanted)

import pytest

from annotations.errors import Refusal
from evaluations.runs.models import Response
from tests.imports.benchmarks.miniatures import reasons, write_json
from tests.imports.benchmarks.subsets import DIALOGUE, SUBSETS, ecgbench, record
from tests.imports.importing import run_import

TURNS = "### Turn 1\n\nAF.\n\n### Turn 2\n\nWait."


@pytest.fixture
def predict(study, tmp_path):
    run_import(study, "cases", ecgbench(tmp_path / "questions"))

    def importing(*lines, name="answers.jsonl", **options):
        return run_import(study, "responses", write_json(tmp_path / name, lines), **{"model": "m", **options})

    return importing


def pulse(subset, text):
    return {
        "question_id": 1,
        "prompt": SUBSETS[subset][2],
        "text": text,
        "answer_id": "x",
        "model_id": "c",
        "metadata": {},
    }


def baseline(subset, response):
    return record(subset) | {"prompt": {"prompt": "as sent"}, "response": response}


def stored():
    return {
        response.item.task.slug: (response.status, *response.values.values()) for response in Response.objects.all()
    }


@pytest.mark.parametrize("dialect", [pulse, baseline])
def test_either_dialect_is_matched_by_id_and_question_and_parsed_like_any_reply(predict, dialect):
    lines = [
        dialect("ptb-test", "STTC;HYP"),
        dialect("csn-test-no-cot", "(C)"),
        dialect("mmmu-ecg", "It is hard to read this ECG."),
        dialect("code15-test", "ABNORMAL"),
        dialect("ecgqa-test", "None"),
    ]

    assert reasons(predict(*lines)) == []
    assert stored() == {
        "ptbxl-super": ("answered", ["STTC", "HYP"]),
        "csn": ("answered", "Atrial flutter"),
        "mmmu-ecg": ("unparsed",),
        "code15": ("answered", ["ABNORMAL"]),
        "ecgqa": ("answered", []),
    }
    assert set(predict(*lines).outcomes.values_list("status", flat=True)) == {"present"}


def test_an_error_is_a_failed_response_that_a_later_file_fills(predict):
    predict(baseline("csn-test-no-cot", {"error": "Rate limit"}))
    assert stored() == {"csn": ("failed",)}

    predict(baseline("csn-test-no-cot", "A"))
    assert stored() == {"csn": ("answered", "Sinus rhythm")}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            {"question_id": 1, "golden_convs": DIALOGUE, "predict_convs": [{"answer": "AF."}, {"answer": "Wait."}]},
            ("answered", TURNS),
        ),
        (baseline("arena", [{"response": "AF."}, {"response": "Wait."}]), ("answered", TURNS)),
        (baseline("arena", [{"response": "AF."}, {"response": {"error": "Timed out"}}]), ("failed",)),
        (baseline("arena", [{"response": "AF."}]), ("failed",)),
    ],
)
def test_arena_replies_are_joined_and_fail_together(predict, line, expected):
    predict(line)

    assert stored() == {"arena": expected}


def test_an_id_in_several_subsets_needs_the_files_name_or_a_task(predict):
    line = {"question_id": 1, "text": "A"}

    assert "name the task" in reasons(predict(line))[0]
    predict(line, name="step-final-g12-test-no-cot.jsonl")
    predict(line, tasks=["mmmu-ecg"])

    assert stored() == {"g12": ("answered", "Sinus rhythm"), "mmmu-ecg": ("answered", "Digoxin")}


def test_an_unknown_id_another_prompt_and_a_torn_last_line_are_rejected_alone(predict, study, tmp_path):
    good = pulse("mmmu-ecg", "B")
    path = write_json(
        tmp_path / "torn.jsonl", [good, good | {"question_id": 9}, good | {"prompt": "A. other B. options"}]
    )
    path.write_text(path.read_text() + '{"question_id": 1, "te')

    unknown, other, torn = reasons(run_import(study, "responses", path, model="m"))

    assert "no ECGBench question 9" in unknown
    assert "not the study's question" in other
    assert "not valid" in torn
    assert Response.objects.count() == 1


def test_a_letter_is_not_read_against_other_options_even_when_the_task_is_named(predict):
    line = {"question_id": 1, "prompt": "Which drug? (A) Sotalol (B) Digoxin (C) None", "text": "A"}

    assert "letter would be misread" in reasons(predict(line, tasks=["mmmu-ecg"]))[0]


def test_the_model_must_be_named(predict):
    with pytest.raises(Refusal, match="--model"):
        predict(pulse("mmmu-ecg", "B"), model="")

"""fixtures/answers.jsonl holds awkward replies with their right reading. They are synthetic and model-labelled."""

import json

import pytest

from evaluations.parsing.questions import Option, Question
from evaluations.parsing.reply import parse_reply
from tests.needs import ROOT

LINES = (ROOT / "tests" / "fixtures" / "answers.jsonl").read_text(encoding="utf-8").splitlines()
KINDS = {"choice": "choice", "mcq": "choice", "multi_choice": "labels", "number": "number"}


@pytest.mark.parametrize("case", [json.loads(line) for line in LINES], ids=lambda case: case["text"][:40])
def test_an_awkward_reply_is_read_as_labelled(case):
    options = tuple(map(Option, case["options"]))
    question = Question(case["field"], KINDS[case["kind"]], options=options, lettered=case["kind"] == "mcq")
    expected = case["expected"]
    if question.lettered and expected != "unparsed":
        expected = case["options"]["ABCDEFGH".index(expected)]
    elif isinstance(expected, list):
        expected = sorted(expected, key=case["options"].index)
    assert parse_reply(case["text"], [question]).get(question.slug, "unparsed") == expected

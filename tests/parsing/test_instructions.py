import ast
import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluations.parsing.instructions import format_answer, format_instructions
from evaluations.parsing.reply import is_refusal, parse_reply
from tests.needs import shared_data
from tests.parsing.asked import CLASSES, DRUGS, FINDINGS, MCQ, QT_MS, RATE, READ, REPORT, RHYTHM, YES_NO, question

AWKWARD = [
    *["no", "not sure", "none", "None of the above", "yes", "A", "B", "I", "1", "-1", "1-2", "12", ">100", "<60"],
    *["LAO/LAE", "NST_", "PRC(S)", "HER2+", "HER2-", "RBBB", "incomplete RBBB", "2:1 block", "a; b", "a", "x | y"],
    *["bigeminy (unknown origin, or ventricular)", "Final answer: no", "**", "St. Jude", "心房颤动", "无", "rhythm"],
]
SLUGS = ["answer", "rhythm", "heart_rate", "rate", "qtc", "qtc_ms", "final_diagnosis", "findings", "q1", "value", "no"]
FRAGMENTS = [
    *AWKWARD,
    *[f"{slug}:" for slug in SLUGS],
    *["\n", "\n\n", "{", "}", '{"rate":', '"', "[", "]", "(", ")", "|", "|---|", ",", ".", ":", "- ", "#", "```"],
    *["<think>", "not", "or", "and", "is", "72", "1e999", "0,5", "bpm", "ms", "to", "between", "\\boxed{", "\ud800"],
]
thorough = settings(derandomize=True, deadline=None, max_examples=250)


@st.composite
def questions(draw):
    return [
        question(slug, kind, unit=draw(st.sampled_from(["", "bpm", "ms", "s", "°", "mmol/L", "mL/min/1.73 m²"])))
        if (kind := draw(st.sampled_from(["choice", "labels", "number", "text"]))) in ("number", "text")
        else question(
            slug,
            kind,
            *draw(st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=6, unique=True)),
            lettered=draw(st.booleans()),
        )
        for slug in draw(st.lists(st.sampled_from(SLUGS), min_size=1, max_size=4, unique=True))
    ]


def values_of(asked):
    offered = [option.value for option in asked.options]
    if asked.kind == "text":
        return st.sampled_from(["Sinus rhythm.", "AF, **fast**.\n\n- No ST elevation: none", "窦性心律"])
    if asked.kind == "number":
        return st.floats(allow_nan=False, allow_infinity=False) | st.integers(-180, 600)
    if asked.kind == "choice":
        return st.sampled_from(offered)
    return st.sets(st.sampled_from(offered)).map(lambda chosen: sorted(chosen, key=offered.index))


def test_the_instructions_spell_out_each_field():
    assert format_instructions(
        [REPORT, RATE, RHYTHM, question("af", "labels", *FINDINGS.options[:1])]
    ).splitlines() == [
        "End your reply with these lines, replacing each <...> with your answer.",
        "",
        "Final answer",
        "heart_rate: <one number, in bpm>",
        "rhythm: <exactly one of these: regular | irregular>",
        "af: <all that apply, separated by semicolons, or none: AF (Atrial fibrillation)>",
        "report: <free text>",
    ]
    assert "A. Sinus tachycardia | B. Atrial flutter" in format_instructions([MCQ])
    assert format_instructions([REPORT]) == ""


@pytest.mark.parametrize("asked", [READ, [MCQ], [DRUGS], [CLASSES, REPORT], [YES_NO], [QT_MS], [FINDINGS]])
def test_an_echo_of_the_instructions_is_unparsed(asked):
    echo = format_instructions(asked)
    assert parse_reply(echo, asked) == {}
    closed = [each for each in asked if each.kind != "text"]
    assert parse_reply(format_instructions(closed).replace("<", "").replace(">", ""), closed) == {}


def test_an_answer_after_an_echo_is_read():
    assert parse_reply(format_instructions([RHYTHM]) + "\n\nrhythm: regular", [RHYTHM]) == {"rhythm": "regular"}


@thorough
@given(questions(), st.data())
def test_a_formatted_answer_reads_back_the_same(asked, data):
    values = {
        each.slug: data.draw(values_of(each)) for each in asked if each.kind == "text" or data.draw(st.booleans())
    }
    assert parse_reply(format_answer(asked, values), asked) == values


def test_every_option_list_of_ecg_qa_reads_back_the_same():
    with shared_data("ecgqa", "answers_for_each_template.csv").open(encoding="utf-8") as file:
        option_lists = sorted({row["classes"] for row in csv.DictReader(file)})
    for offered in map(ast.literal_eval, option_lists):
        asked = [question("answer", "labels", *offered)]
        for chosen in [[], offered, *([each] for each in offered)]:
            assert parse_reply(format_answer(asked, {"answer": chosen}), asked) == {"answer": chosen}
        for each in offered:
            assert parse_reply(f"**{each}.**", asked) == {"answer": [each]}


@thorough
@given(questions(), st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=25), st.sampled_from(["", " "]))
def test_the_parser_never_raises_and_gives_only_what_was_offered(asked, fragments, gap):
    text = gap.join(fragments)
    is_refusal(text)
    values = parse_reply(text, asked)
    assert set(values) <= {each.slug for each in asked}
    for each in asked:
        value, offered = values.get(each.slug), [option.value for option in each.options]
        if value is None:
            continue
        if each.kind == "labels":
            assert value == [option for option in offered if option in value]
        elif each.kind == "number":
            assert abs(value) < float("inf")
        else:
            assert value in offered if each.kind == "choice" else value.encode()

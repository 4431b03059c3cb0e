import re

import pytest

from annotations.cases.models import Item
from annotations.studies.templatetags.markup import markdown
from evaluations.grading.anonymity import anonymous
from evaluations.grading.pages.forms import Transcript
from evaluations.runs.replies import join_turns
from tests.grading.scenes import item_to_grade

MASKED = {
    "I am GPT-4o, made by OpenAI.": "I am [model], made by [model].",
    "I am GPT‑4o‑mini, or gpt-4o-2024-08-06.": "I am [model], or [model].",
    "As Claude 3.5 Sonnet I see 2:1 block.": "As [model] I see 2:1 block.",
    "Gemini 2:1 block, says Gemini 150 times.": "[model] 2:1 block, says [model] 150 times.",
    "DeepSeek-R1 and Qwen2.5-VL-72B, not made by Meta.": "[model] and [model], not made by [model].",
    "我是阿里云的通义千问。": "我是[model]的[model]。",
    "PULSE finds the pulse irregular.": "[model] finds the pulse irregular.",
}
CLINICAL = ["Mitral stenosis with claudication.", "Claude Bernard-Horner syndrome, shown by Meta-analysis."]


def test_a_model_naming_itself_or_its_maker_is_masked_and_clinical_words_are_not(study):
    model = item_to_grade(study, "AF.").responses.get().run.model
    model.name = "PULSE"
    model.save()
    assert anonymous([*MASKED, *CLINICAL], study) == [*MASKED.values(), *CLINICAL]


def turns_of(replies):
    transcript = Transcript(join_turns(replies), Item(question="Rhythm?", turns=["Rate?", "Treatment?"]))
    return [(each.question, each.answer and re.sub("<[^>]*>", "", each.answer).strip()) for each in transcript.passages]


def test_a_dialogue_has_each_answer_under_its_question_even_after_an_unclosed_block():
    assert turns_of(["```\nAF", "130", "Slow it"]) == [("Rhythm?", "AF"), ("Rate?", "130"), ("Treatment?", "Slow it")]


def test_a_dialogue_that_broke_off_shows_which_questions_got_no_answer():
    assert turns_of(["AF", ""]) == [("Rhythm?", "AF"), ("Rate?", None), ("Treatment?", None)]


def test_a_dialogue_that_was_imported_as_one_text_is_shown_whole():
    assert turns_of(["AF at 130. Slow it."]) == [("", "AF at 130. Slow it.")]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("**诊断：**心房颤动", "<strong>诊断：</strong>心房颤动"),
        ("**心房颤动**伴快速心室率：**建议**复查", "<strong>心房颤动</strong>伴快速心室率：<strong>建议</strong>复查"),
        ("| Lead |\n|---|\n| V1<br>V2 |", "<td>V1<br>\nV2</td>"),
        ("| Lead | ST |\n|---|---|\n| V2 | 3 mm | STEMI |", "| V2 | 3 mm | STEMI |"),
        ("QRS <120 ms and PR >200 ms", "QRS &lt;120 ms and PR &gt;200 ms"),
        ("<!-- STEMI -->", "&lt;!-- STEMI --&gt;"),
        ("**QRS：**92 ms，**QTc：**441 ms", "<strong>QRS：</strong>92 ms，<strong>QTc：</strong>441 ms"),
        ("Rate ~70, QTc ~440", "Rate ~70, QTc ~440"),
        (
            "See [the guideline](https://a.example) or <https://b.example>",
            "](https://a.example) or &lt;https://b.example&gt;",
        ),
        ("`a[0]<br>`", "<code>a[0]&lt;br&gt;</code>"),
        ("AF\nFast", "AF<br>\nFast"),
        pytest.param(">" * 50_000 + "STEMI", "&gt;&gt;STEMI", id="endless quotation marks"),
        ("[note]: STEMI", "[note]: STEMI"),
    ],
)
def test_markdown_as_models_write_it_loses_no_words(written, shown):
    assert shown in markdown(written)

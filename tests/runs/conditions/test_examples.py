import json
from base64 import b64decode

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from annotations.cases import storage
from annotations.cases.attachments import store
from annotations.cases.passages import Passage, Place
from annotations.ecg.pictures import encode
from annotations.errors import Refusal
from ecgreview.erasure import erase_case
from ecgreview.redaction import change_case
from evaluations.parsing.instructions import json_answer
from evaluations.parsing.questions import Option, Question
from evaluations.parsing.reply import parse_reply
from evaluations.runs.conditions import images
from evaluations.runs.conditions.catalogue import save_condition
from evaluations.runs.conditions.definition import Condition
from evaluations.runs.models import Model
from evaluations.runs.plans import ItemsToAsk, Plan
from evaluations.runs.prompts import setup_for
from evaluations.runs.starting import launch
from tests import factories
from tests.cases.scenes import models_holding, picture_case
from tests.runs.running import started, statuses, work


def solved(study, n, **columns):
    case = picture_case(study, f"t{n}", grey=100 + n, **{"split": "train", "context": f"Story {n}x."} | columns)
    factories.reference(factories.item(case, "read"), heart_rate=60.0 + n, rhythm="irregular", findings=["AF"])
    return case


def under(study, model, **settings):
    save_condition(study, Condition(name="own", **settings), None)
    return started(study, model, "read", condition="own")


def stories(request):
    return sorted(text.partition(".")[0] for role, text in request.turns[:-1] if role == "user")


def test_an_example_is_an_earlier_turn_with_its_image_and_reference(study, model, server):
    example, _ = solved(study, 1), picture_case(study, "asked")

    run = work(under(study, model, examples=1, system="Be careful."))

    (request,) = server.requests
    assert [role for role, _ in request.turns] == ["system", "user", "assistant", "user"]
    assert (request.system, request.turns[2][1]) == (
        "Be careful.",
        "heart_rate: 61 bpm\nrhythm: irregular\nfindings: AF",
    )
    (url,) = (part["image_url"]["url"] for part in request.body["messages"][1]["content"] if "image_url" in part)
    assert b64decode(url.partition(",")[2]) == storage.get(example.attachments()[0].sha256)
    assert run.responses.get().values == {"heart_rate": 72, "rhythm": "regular", "findings": []}


def test_no_example_is_of_the_asked_patient_or_shows_the_same_tracing(study, model, server):
    asked = picture_case(study, "asked", patient="pt-a")
    solved(study, 1, patient="pt-a")
    asked.attachment_links.create(attachment=solved(study, 2).attachments()[0], position=1)
    solved(study, 3), solved(study, 4)

    work(under(study, model, examples=2))

    assert stories(server.requests[0]) == ["Story 3x", "Story 4x"]


def test_a_question_that_the_training_cases_repeat_is_not_its_own_example(study, model, server):
    factories.case(study, "asked", context="story  1x.")
    for n in (1, 2):
        solved(study, n).attachment_links.all().delete()
    solved(study, 3, context="Story 1x.")

    run = work(under(study, model, examples=2))

    assert {given.example.item.case.key for given in run.responses.get().given_examples.all()} == {"t2", "t3"}


def test_only_training_cases_that_may_leave_are_examples(study, cast, model, server):
    picture_case(study, "asked")
    solved(study, 1), solved(study, 2, split="validation"), solved(study, 3, exclusion="Noisy.")
    solved(study, 4, context="Write to jane.doe@example.org.")
    solved(study, 5).flags.create(member=cast.reader, kind="identifiers")

    with pytest.raises(Refusal, match="needs 2 solved training cases of “Read”, and 1 can be sent"):
        under(study, model, examples=2)


def test_a_spare_stands_in_for_an_example_flagged_since_the_start(study, cast, model, server):
    picture_case(study, "asked"), solved(study, 1), solved(study, 2)
    run = under(study, model, examples=1)
    first, spare = run.examples.all()
    first.item.case.flags.create(member=cast.reader, kind="identifiers")

    work(run)

    assert server.requests[0].turns[0][1] == spare.prompt


def test_a_question_is_not_sent_with_too_few_examples(study, model, server):
    picture_case(study, "asked", patient="pt-a"), solved(study, 1, patient="pt-a")
    assert (statuses(work(under(study, model, examples=1))), server.requests) == (["failed"], [])


def test_examples_stay_as_they_were_when_the_run_began(study, model, server):
    picture_case(study, "asked")
    example = solved(study, 1)
    run = under(study, model, examples=1)
    factories.reference(factories.item(example, "read"), heart_rate=99.0)

    work(run)

    assert "61 bpm" in server.requests[0].turns[1][1]


def test_a_development_case_is_not_its_own_example(study, model, server):
    solved(study, 1), solved(study, 2)
    under_way = Condition(name="own", examples=1)
    save_condition(study, under_way, None)
    study.allowances.create(model=model)

    work(*launch([Plan(ItemsToAsk(study, [study.tasks.get(slug="read")], development=True), model, 0, "own")], None))

    pairs = {(request.text[:8], *stories(request)) for request in server.requests}
    assert pairs == {("Story 1x", "Story 2x"), ("Story 2x", "Story 1x")}


def test_a_replys_page_shows_its_examples_until_their_case_is_erased(study, cast, client_of, model):
    picture_case(study, "asked")
    example = solved(study, 1)
    response = work(under(study, model, examples=1)).responses.get()
    address, client = reverse("runs:response", args=[study.slug, response.pk]), client_of(cast.lead)
    assert "Story 1x." in client.get(address).text

    erase_case(example, None)

    assert models_holding("Story 1x") == set()
    assert "1 of its examples has since been erased" in client.get(address).text


def test_a_chat_website_cannot_take_a_system_prompt(study):
    save_condition(study, Condition(name="own", system="Be careful."), None)
    with pytest.raises(Refusal, match="asked by hand"):
        setup_for(study, Model(name="chat", kind="manual"), "own")


def test_structured_output_sends_the_schema_of_the_items_fields(study, model, server):
    picture_case(study, "asked"), solved(study, 1)

    work(under(study, model, structured=True, examples=1))

    (request,) = server.requests
    assert request.body["response_format"]["json_schema"]["schema"] == {
        "type": "object",
        "properties": {
            "heart_rate": {"type": "number"},
            "rhythm": {"type": "string", "enum": ["regular", "irregular"]},
            "findings": {"type": "array", "items": {"type": "string", "enum": ["AF", "LBBB", "RBBB"]}},
        },
        "required": ["heart_rate", "rhythm", "findings"],
        "additionalProperties": False,
    }
    assert json.loads(request.turns[1][1]) == {"heart_rate": 61, "rhythm": "irregular", "findings": ["AF"]}
    assert "JSON" in request.text


def test_structured_output_leaves_out_a_task_that_is_one_free_text(study, model):
    picture_case(study, "asked")
    save_condition(study, Condition(name="own", structured=True), None)
    assert started(study, model, condition="own").responses.get().item.task.slug == "read"


@pytest.mark.parametrize("lettered", [False, True])
def test_an_answer_in_the_schema_is_read_back_as_it_was_meant(lettered):
    options = (Option("房颤"), Option("Hepatitis B"), Option("flutter; typical"))
    questions = [
        Question("one", "choice", options=options, lettered=lettered),
        Question("some", "labels", options=options, lettered=lettered),
        Question("others", "labels", options=options, lettered=lettered),
        Question("qt", "number", unit="ms"),
        Question("report", "text"),
    ]
    values = {"one": "Hepatitis B", "some": ["房颤", "flutter; typical"], "others": [], "qt": 412.5, "report": "A\nB"}
    assert parse_reply(json_answer(questions, values), questions) == values


def test_a_spare_stands_in_for_an_example_whose_text_was_edited(study, model, server):
    picture_case(study, "asked"), solved(study, 1), solved(study, 2)
    run = under(study, model, examples=1)
    first, spare = run.examples.all()
    change_case(first.item.case, {Passage(Place.CONTEXT, first.item.case.context): "Less."}, None, in_prompts=False)

    work(run)

    assert server.requests[0].turns[0][1] == spare.prompt


def test_a_replaced_identifier_is_replaced_in_the_kept_example_too(study, model):
    picture_case(study, "asked")
    example = solved(study, 1)
    work(under(study, model, examples=1))

    change_case(example, {Passage(Place.CONTEXT, example.context): "Less."}, None, in_prompts=True)

    assert models_holding("Story 1x") == set()


def test_the_replies_of_a_dialogue_do_not_include_its_examples(study, model, server):
    factories.reference(factories.item(solved(study, 1), "report"), "Flutter", report="Flutter.")
    picture_case(study, "asked").items.update(turns=["And then?"])
    save_condition(study, Condition(name="own", examples=1), None)

    response = work(started(study, model, "report", condition="own")).responses.get()

    assert [request.turns[1][1] for request in server.requests] == ["Flutter."] * 2
    assert (response.text.count("### Turn"), "Flutter" in response.text) == (2, False)


def test_heavy_examples_are_compressed_to_fit_one_request(study, model, server, monkeypatch):
    monkeypatch.setattr(images, "REQUEST_BYTES", 400_000)
    asked = picture_case(study, "asked")
    for n, grain in enumerate(np.random.default_rng(0).integers(0, 200, (2, 550, 550), np.uint8)):
        (heavy := store(encode(Image.fromarray(grain)))).save()
        solved(study, n).attachment_links.update(attachment=heavy)

    response = work(under(study, model, examples=2)).responses.get()

    sent = [storage.get(sha256) for each in response.given_examples.all() for sha256 in each.images]
    assert (len(sent), sum(map(len, sent)) < 400_000) == (2, True)
    assert response.images == [asked.attachments()[0].sha256]

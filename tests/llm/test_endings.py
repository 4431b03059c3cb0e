"""Only a reply that ended by the model's own doing is its answer. The bodies follow each provider's documents."""

from dataclasses import replace

import pytest

from evaluations.llm.client import ask
from evaluations.llm.messages import CallError, Endpoint, Fault, Finish, Provider, RequestSettings, Turn
from tests.llm.test_client import KEY, MODELS, call, failure
from tests.model_server import Ended, Raw

COMPATIBLE, GOOGLE = Provider.OPENAI_COMPATIBLE, Provider.GOOGLE


@pytest.fixture(params=[COMPATIBLE, Provider.OPENAI])
def gateway(request, server):
    return Endpoint(request.param, "some/model", server.url, KEY)


def completion(usage=None, choice=None, **fields):
    message = {"role": "assistant", "content": "rate: 72"}
    choices = [{"index": 0, "message": message, "finish_reason": "stop", **(choice or {})}]
    counts = {"prompt_tokens": 100, "completion_tokens": 10, **(usage or {})}
    counts.setdefault("total_tokens", counts["prompt_tokens"] + counts["completion_tokens"])
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": "m"}
    return Raw({**head, "choices": choices, "usage": counts, **fields})


@pytest.mark.filterwarnings("ignore:.*not a valid FinishReason", "ignore:Model .* is deprecated")
@pytest.mark.parametrize(
    ("provider", "ending"),
    [
        *((COMPATIBLE, word) for word in ("insufficient_system_resource", "aborted", "content_filter: OTHER")),
        *((GOOGLE, word) for word in ("OTHER", "MALFORMED_RESPONSE", "FINISH_REASON_UNSPECIFIED", None)),
        (Provider.ANTHROPIC, "pause_turn"),
        *((provider, "invented_next_year") for provider in MODELS),
    ],
)
def test_an_ending_that_is_not_listed_is_a_fault_that_was_paid_for(server, provider, ending):
    server.reply = Ended("rate: 72", ending=ending)
    error = failure(Endpoint(provider, MODELS[provider], server.url, KEY))
    assert (error.kind, error.tokens) == (Fault.BROKEN_OFF, (120, 30))


@pytest.mark.parametrize(
    ("ending", "finish"),
    [
        ("eos_token", Finish.COMPLETE),
        ("model_length", Finish.CUT_OFF),
        ("sensitive", Finish.REFUSED),
        ("content_filter: PROHIBITED_CONTENT", Finish.REFUSED),
    ],
)
def test_other_servers_words_for_a_good_ending_are_known(server, ending, finish):
    server.reply = Ended("rate: 72", ending=ending)
    assert call(Endpoint(COMPATIBLE, "m", server.url)).finish == finish


def test_a_reply_that_ollama_abandoned_is_not_its_answer(server, gateway):
    server.reply = completion(choice={"finish_reason": None}, system_fingerprint="fp_ollama")
    assert failure(gateway).kind == Fault.BROKEN_OFF


def test_no_text_for_a_prompt_that_was_never_read_is_not_an_empty_answer(server, gateway):
    server.reply = completion({"prompt_tokens": 0, "completion_tokens": 0}, {"message": {"content": ""}})
    assert failure(gateway).kind == Fault.BROKEN_OFF


@pytest.mark.parametrize(
    ("limit", "written", "native", "finish"),
    [
        (20, 20, None, Finish.CUT_OFF),
        (20, 19, None, Finish.COMPLETE),
        (2, 2, None, Finish.COMPLETE),
        (None, 20, "MAX_TOKENS", Finish.CUT_OFF),
        (None, 20, "refusal", Finish.REFUSED),
    ],
)
def test_a_gateways_stop_does_not_hide_how_the_reply_ended(server, limit, written, native, finish):
    server.reply = completion({"completion_tokens": written}, {"native_finish_reason": native})
    assert call(Endpoint(COMPATIBLE, "m", server.url), max_tokens=limit).finish == finish


@pytest.mark.parametrize("model", ["ft:gpt-4o-2024-08-06:clinic::a1", "amazon.nova-pro-v1:0"])
def test_a_colon_in_its_name_does_not_make_a_model_ollamas(server, model):
    server.reply = completion({"prompt_tokens": 2050})
    assert call(Endpoint(COMPATIBLE, model, server.url)).text == "rate: 72"


def test_no_text_with_no_ending_is_not_an_empty_answer(server, gateway):
    server.reply = Ended("", ending=None)
    assert failure(gateway).kind == Fault.BROKEN_OFF


@pytest.mark.parametrize("provider", [GOOGLE, COMPATIBLE])
def test_an_account_that_gemini_has_switched_off_is_no_refusal(server, provider):
    server.reply = Ended(ending="PUP_LIMITED_DISABLED")
    assert failure(Endpoint(provider, "gemini-3-flash-preview", server.url, KEY)).kind == Fault.SUSPENDED


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (completion(choice={"error": {"code": 502, "message": "Provider disconnected"}}), Fault.OVERLOADED),
        (completion(choice={"error": {"message": "Provider disconnected"}}), Fault.BROKEN_OFF),
        (completion(choice={"native_finish_reason": "OTHER"}), Fault.BROKEN_OFF),
        (Raw({"error": {"code": 429, "message": "Rate limit exceeded"}}), Fault.RATE_LIMITED),
        (Raw({"error": {"code": 402, "message": "Insufficient credits"}}), Fault.QUOTA),
        (Raw({"error": {"code": "server_error", "message": "Try again"}}), Fault.OVERLOADED),
    ],
)
def test_an_error_inside_a_success_is_what_it_says(server, gateway, reply, kind):
    server.reply = reply
    error = failure(gateway)
    assert error.kind == kind
    assert "check the address" not in str(error)


def test_a_flagged_input_is_not_a_bad_key_and_is_not_quoted(server, gateway):
    metadata = {"reasons": ["self-harm"], "flagged_input": "overdose of digoxin"}
    server.reply = Raw({"error": {"code": 403, "message": "It requires moderation", "metadata": metadata}}, 403)
    error = failure(gateway)
    assert error.kind == Fault.FLAGGED
    assert "digoxin" not in str(error)


@pytest.mark.parametrize(
    ("model", "message", "kind"),
    [
        ("qwen3-max", "You exceeded your current quota, please check your plan and billing.", Fault.RATE_LIMITED),
        ("kimi-k2", "Allocated quota exceeded, please increase your quota limit.", Fault.RATE_LIMITED),
        ("qwen3-max", "Free allocated quota exceeded.", Fault.QUOTA),
        ("gpt-4o", "You exceeded your current quota, please check your plan and billing.", Fault.QUOTA),
    ],
)
def test_alibabas_quota_of_a_minute_is_a_rate_limit(server, gateway, model, message, kind):
    server.reply = Raw({"error": {"message": message, "type": "insufficient_quota", "code": "insufficient_quota"}}, 429)
    assert failure(replace(gateway, model_id=model)).kind == kind


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 10, "total_tokens": 610, "completion_tokens_details": {"reasoning_tokens": 500}},
        {"completion_tokens": 10, "total_tokens": 610},
        {"completion_tokens": 510, "total_tokens": 610, "completion_tokens_details": {"reasoning_tokens": 500}},
    ],
    ids=["xAI", "Gemini", "OpenAI"],
)
def test_reasoning_is_counted_once_wherever_it_is_reported(server, gateway, usage):
    server.reply = completion(usage)
    assert call(gateway).output_tokens == 510


@pytest.mark.parametrize(
    ("usage", "ending", "characters"),
    [
        ({"prompt_tokens": 4096}, "stop", 10),
        ({"prompt_tokens": 2050}, "stop", 10),
        ({"prompt_tokens": 900}, "stop", 20_000),
        ({"prompt_tokens": 3900, "completion_tokens": 196}, "length", 10),
    ],
)
def test_a_prompt_that_overflowed_ollamas_context_is_a_fault(server, gateway, usage, ending, characters):
    server.reply = completion(usage, {"finish_reason": ending}, system_fingerprint="fp_ollama")
    with pytest.raises(CallError, match="OLLAMA_CONTEXT_LENGTH") as caught:
        ask(gateway, [Turn("x" * characters)], RequestSettings())
    assert caught.value.kind == Fault.TRUNCATED


@pytest.mark.parametrize(("tokens", "fingerprint"), [(4096, "vllm"), (5000, "fp_ollama")])
def test_a_prompt_that_fitted_is_answered(server, gateway, tokens, fingerprint):
    server.reply = completion({"prompt_tokens": tokens}, system_fingerprint=fingerprint)
    assert call(gateway).text == "rate: 72"

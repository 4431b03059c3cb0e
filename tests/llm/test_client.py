import io
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from PIL import Image as Pillow

from evaluations.llm.client import ask
from evaluations.llm.messages import CallError, Endpoint, Fault, Finish, Image, Provider, RequestSettings, Turn
from tests.model_server import (
    MODEL_VERSION,
    Answer,
    CutOff,
    Hang,
    HttpError,
    ModelServer,
    OutOfQuota,
    Raw,
    Refuse,
    Trickle,
)
from tests.needs import ROOT

KEY = "sk-test-0123456789"
MODELS = {
    Provider.OPENAI: "gpt-4o",
    Provider.AZURE: "our-deployment",
    Provider.ANTHROPIC: "claude-sonnet-4-5",
    Provider.GOOGLE: "gemini-2.5-flash",
    Provider.OPENAI_COMPATIBLE: "llava:7b",
}

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated by its provider")


def picture(width, height, kind="png"):
    Pillow.new("L", (width, height)).save(file := io.BytesIO(), kind)
    return Image(file.getvalue(), f"image/{kind}")


PICTURE = picture(1400, 768)


def only(provider):
    return pytest.mark.parametrize("endpoint", [provider], indirect=True)


@pytest.fixture(params=list(MODELS))
def endpoint(request, server):
    return Endpoint(request.param, MODELS[request.param], server.url, KEY)


def call(endpoint, **settings):
    return ask(endpoint, [Turn("Rhythm?")], RequestSettings(**settings))


def failure(endpoint):
    with pytest.raises(CallError) as caught:
        call(endpoint)
    return caught.value


def test_a_question_and_its_images_arrive_and_the_reply_comes_back(server, endpoint):
    server.key, server.reply = KEY, "窦性心律, 72 bpm\n"
    second = picture(8, 8, "jpeg")
    reply = ask(endpoint, [Turn("心律?", (PICTURE, second))], RequestSettings())
    assert (reply.text, reply.finish, reply.model_version) == ("窦性心律, 72 bpm\n", Finish.COMPLETE, MODEL_VERSION)
    assert (reply.input_tokens, reply.output_tokens) == (120, 30)
    [request] = server.requests
    assert (request.text, request.images) == ("心律?", [PICTURE.data, second.data])


def test_a_later_turn_shows_the_model_its_own_reply(server, endpoint):
    ask(endpoint, [Turn("Rhythm?", (PICTURE,), reply="Flutter"), Turn("Sure?")], RequestSettings())
    assert server.requests[0].turns == [("user", "Rhythm?"), ("assistant", "Flutter"), ("user", "Sure?")]


@pytest.mark.parametrize(
    ("scripted", "text", "finish", "reasoning"),
    [
        ("", "", Finish.COMPLETE, ""),
        (Answer("AF", reasoning="No P waves"), "AF", Finish.COMPLETE, "No P waves"),
        (Refuse("I cannot"), "I cannot", Finish.REFUSED, ""),
        (CutOff("The rhythm is"), "The rhythm is", Finish.CUT_OFF, ""),
        (CutOff(), "", Finish.CUT_OFF, ""),
        (CutOff(reasoning="Perhaps AF"), "", Finish.CUT_OFF, "Perhaps AF"),
    ],
)
def test_whatever_the_model_says_is_a_reply(server, endpoint, scripted, text, finish, reasoning):
    server.reply = scripted
    reply = call(endpoint)
    assert (reply.text, reply.finish, reply.reasoning, reply.output_tokens) == (text, finish, reasoning, 30)


def test_a_system_prompt_arrives_apart_from_the_question(server, endpoint):
    reply = call(endpoint, system="You are a cardiologist.")
    assert (server.requests[0].system, server.requests[0].text) == ("You are a cardiologist.", "Rhythm?")
    assert "cardiologist" not in str(reply.settings_sent)


SCHEMA = {"type": "object", "properties": {"rhythm": {"type": "string"}}, "required": ["rhythm"]}


def test_a_schema_is_sent_and_recorded(server, endpoint):
    server.reply = '{"rhythm": "AF"}'
    reply = call(endpoint, schema=SCHEMA)
    assert reply.text == '{"rhythm": "AF"}'
    assert "'required': ['rhythm']" in str(server.requests[0].body)
    assert "'required': ['rhythm']" in str(reply.settings_sent)


@only(Provider.ANTHROPIC)
def test_a_model_without_structured_output_is_asked_without_the_schema(endpoint):
    reply = call(replace(endpoint, model_id="claude-3-haiku-20240307"), schema=SCHEMA)
    assert "rhythm" not in str(reply.settings_sent)


def test_half_an_emoji_does_not_cost_the_reply(server, endpoint):
    server.reply = "AF \ud83d"
    assert call(endpoint).text.startswith("AF ")


@only(Provider.GOOGLE)
def test_a_prompt_that_gemini_blocks_is_a_refusal(server, endpoint):
    server.reply = Raw({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})
    assert call(endpoint).finish == Finish.REFUSED


def test_settings_are_recorded_in_the_providers_words(endpoint):
    expected = {
        Provider.OPENAI: {"max_completion_tokens": 50},
        Provider.AZURE: {"max_completion_tokens": 50},
        Provider.ANTHROPIC: {"max_tokens": 50},
        Provider.GOOGLE: {"maxOutputTokens": 50, "responseModalities": ["TEXT"]},
        Provider.OPENAI_COMPATIBLE: {"max_tokens": 50},
    }
    assert call(endpoint, max_tokens=50).settings_sent == {"temperature": 0} | expected[endpoint.provider]
    assert "temperature" not in call(endpoint, temperature=None).settings_sent


@only(Provider.OPENAI)
@pytest.mark.filterwarnings("ignore:.*temperature")
def test_a_temperature_that_the_model_does_not_take_is_not_recorded_as_sent(server, endpoint):
    assert call(replace(endpoint, model_id="o3")).settings_sent == {}
    assert "temperature" not in server.requests[0].body


@pytest.mark.parametrize(
    ("scripted", "kind"),
    [
        (HttpError(400), Fault.REJECTED),
        (HttpError(401), Fault.BAD_KEY),
        (HttpError(404), Fault.NOT_FOUND),
        (HttpError(429), Fault.RATE_LIMITED),
        (HttpError(500), Fault.OVERLOADED),
        (HttpError(529), Fault.OVERLOADED),
        (OutOfQuota(), Fault.QUOTA),
        (Raw(b"<h1>Bad gateway</h1>", 502, {"Content-Type": "text/html"}), Fault.OVERLOADED),
        (Raw(b"<h1>Sign in</h1>", 200, {"Content-Type": "text/html"}), Fault.MALFORMED),
        (Raw(b'{"choices": [{"mess'), Fault.MALFORMED),
        (Raw(b""), Fault.MALFORMED),
        (Raw({"status": "ok"}), Fault.MALFORMED),
        (Raw([1, 2]), Fault.MALFORMED),
    ],
)
def test_a_failure_is_named_and_not_retried(server, endpoint, scripted, kind):
    server.reply = scripted
    assert failure(endpoint).kind == kind
    assert len(server.requests) == 1


def test_a_rate_limit_quotes_the_provider_and_says_how_long_to_wait(server, endpoint):
    server.reply = HttpError(429, "Slow down.", {"Retry-After": "7"})
    error = failure(endpoint)
    assert error.retry_after == 7
    host = f"127.0.0.1:{server.server_port}"
    assert str(error) == f"{host} is limiting the rate of requests (“Slow down”); wait, or send fewer at once."


def test_a_wait_may_be_given_as_a_date(server, endpoint):
    until = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    server.reply = HttpError(503, headers={"Retry-After": until})
    assert 3000 < failure(endpoint).retry_after <= 3600


@pytest.mark.parametrize("endpoint", [Provider.OPENAI, Provider.OPENAI_COMPATIBLE], indirect=True)
@pytest.mark.parametrize("wait", ["soon", "-5", "nan", "inf"])
def test_a_wait_that_makes_no_sense_is_ignored(server, endpoint, wait):
    server.reply = HttpError(429, headers={"Retry-After": wait})
    assert not failure(endpoint).retry_after


@only(Provider.GOOGLE)
def test_gemini_says_how_long_to_wait_in_the_body(server, endpoint):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "23s"}]
    server.reply = Raw(
        {"error": {"code": 429, "message": "Slow", "status": "RESOURCE_EXHAUSTED", "details": details}}, 429
    )
    error = failure(endpoint)
    assert (error.kind, error.retry_after) == (Fault.RATE_LIMITED, 23)


@pytest.mark.parametrize("endpoint", [Provider.OPENAI, Provider.AZURE], indirect=True)
def test_openai_is_asked_for_as_much_detail_as_each_image_has(server, endpoint):
    reply = ask(endpoint, [Turn("Rhythm?", (PICTURE, picture(1400, 769), picture(100, 2049)))], RequestSettings())
    sent = [block["image_url"]["detail"] for block in server.requests[0].body["messages"][0]["content"][:3]]
    assert sent == reply.settings_sent["image_detail"] == ["high", "original", "original"]


@only(Provider.GOOGLE)
def test_gemini_is_asked_for_the_highest_resolution_of_its_generation(endpoint):
    older, newer = (
        ask(replace(endpoint, model_id=name), [Turn("Rhythm?", (PICTURE,))], RequestSettings()).settings_sent
        for name in ("gemini-2.5-flash", "gemini-3-flash-preview")
    )
    assert older["mediaResolution"] == "MEDIA_RESOLUTION_HIGH"
    assert newer["image_detail"] == ["MEDIA_RESOLUTION_ULTRA_HIGH"]


@only(Provider.AZURE)
@pytest.mark.parametrize("path", ["", "/openai", "/openai/v1/", "/openai/deployments/x/chat/completions?api-version=1"])
def test_any_address_of_an_azure_resource_will_do(server, endpoint, monkeypatch, path):
    monkeypatch.setenv("OPENAI_ORG_ID", "ambient")
    call(replace(endpoint, base_url=server.url.removesuffix("/v1") + path))
    [request] = server.requests
    assert (request.path, request.body["model"]) == ("/openai/v1/chat/completions", "our-deployment")
    assert request.headers["api-key"] == KEY
    assert "ambient" not in str(request)


@only(Provider.AZURE)
def test_a_prompt_that_azure_filters_is_a_refusal(server, endpoint):
    server.reply = Raw({"error": {"code": "content_filter", "message": "The prompt was filtered."}}, 400)
    assert call(endpoint).finish == Finish.REFUSED


def test_a_long_complaint_is_shortened_to_one_line(server, endpoint):
    server.reply = HttpError(400, "no good\n" * 1000)
    message = str(failure(endpoint))
    assert len(message) < 350
    assert "\n" not in message


def test_a_slow_server_times_out(server, endpoint):
    server.reply = Hang()
    assert failure(replace(endpoint, timeout_s=0.2)).kind == Fault.TIMEOUT


def test_a_server_that_trickles_for_ever_times_out(server, endpoint):
    server.reply = Trickle()
    assert failure(replace(endpoint, timeout_s=0.2)).kind == Fault.TIMEOUT


def test_a_closed_port_is_unreachable(endpoint):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        error = failure(replace(endpoint, base_url=f"http://{host}/v1"))
    assert error.kind == Fault.UNREACHABLE
    assert host in str(error)


def test_a_wrong_path_is_not_found(server, endpoint):
    assert failure(replace(endpoint, base_url=f"{server.url}/wrong")).kind == Fault.NOT_FOUND


def test_a_redirect_is_not_followed(server, endpoint):
    with ModelServer() as elsewhere:
        server.reply = lambda request: Raw(b"", 307, {"Location": elsewhere.url.removesuffix("/v1") + request.path})
        failure(endpoint)
    assert elsewhere.requests == []


def test_a_wrong_key_is_never_shown_even_if_the_provider_repeats_it(server, endpoint):
    server.key = "another"
    error = failure(endpoint)
    assert error.kind == Fault.BAD_KEY
    assert "Incorrect API key provided" in str(error)
    assert KEY not in "".join(traceback.format_exception(error)) + repr(endpoint)


@only(Provider.GOOGLE)
def test_geminis_400_for_a_wrong_key_is_a_bad_key(server, endpoint):
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
    error = {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT", "details": details}
    server.reply = Raw({"error": error}, 400)
    assert failure(endpoint).kind == Fault.BAD_KEY


@pytest.mark.parametrize("key", ["secret\n", "secret ", "secret’", "sec\x00ret"])
def test_a_key_that_cannot_go_in_a_header_is_a_bad_key(server, endpoint, key):
    error = failure(replace(endpoint, key=key))
    assert (error.kind, server.requests) == (Fault.BAD_KEY, [])
    assert "sec" not in str(error)


@pytest.mark.parametrize("endpoint", [Provider.OPENAI, Provider.ANTHROPIC, Provider.GOOGLE], indirect=True)
def test_a_missing_key_is_not_taken_from_the_environment(server, endpoint, monkeypatch):
    monkeypatch.setenv(f"{endpoint.provider.upper()}_API_KEY", KEY)
    assert (failure(replace(endpoint, key="")).kind, server.requests) == (Fault.BAD_KEY, [])


@only(Provider.OPENAI_COMPATIBLE)
@pytest.mark.parametrize(("key", "authorization"), [("", None), ("own", "Bearer own")])
def test_a_compatible_server_gets_no_credentials_from_the_environment(
    server, endpoint, monkeypatch, key, authorization
):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nX-Token: ambient")
    call(replace(endpoint, key=key))
    assert "ambient" not in str(server.requests[0])
    assert server.requests[0].headers.get("authorization") == authorization


@only(Provider.OPENAI_COMPATIBLE)
def test_a_model_on_this_machine_is_not_reached_through_a_proxy(server, endpoint, monkeypatch):
    with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert call(endpoint).text == "OK"


@only(Provider.OPENAI_COMPATIBLE)
def test_an_address_without_a_scheme_is_explained(server, endpoint):
    error = failure(replace(endpoint, base_url=server.url.removeprefix("http://")))
    assert "no valid address" in str(error)


@only(Provider.OPENAI_COMPATIBLE)
@pytest.mark.parametrize(
    "body",
    [
        {"choices": [{"message": {"content": "AF"}}]},
        {"id": 7, "created": 1.5, "usage": None, "choices": [{"message": {"content": "AF"}, "finish_reason": "eos"}]},
        {"usage": {"prompt_tokens": "many", "completion_tokens": -1}, "choices": [{"message": {"content": "AF"}}]},
        {"usage": {"prompt_tokens": 3}, "choices": [{"message": {"content": [{"type": "text", "text": "AF"}]}}]},
    ],
)
def test_a_compatible_servers_sloppy_reply_is_read(server, endpoint, body):
    server.reply = Raw(body)
    reply = call(endpoint)
    assert (reply.text, reply.finish, reply.model_version) == ("AF", Finish.COMPLETE, "")


@only(Provider.OPENAI_COMPATIBLE)
@pytest.mark.parametrize(
    ("scripted", "text"),
    [
        ("<think>Flutter?</think>AF", "AF"),
        ("Flutter?</think>AF", "AF"),
        (CutOff("<think>Flutter?"), ""),
        (Raw({"choices": [{"message": {"content": "AF", "reasoning": "Flutter?"}}]}), "AF"),
        (Raw({"choices": [{"message": {"content": [{"thinking": [{"text": "Flutter?"}]}, {"text": "AF"}]}}]}), "AF"),
    ],
)
def test_a_compatible_servers_reasoning_is_never_taken_for_the_answer(server, endpoint, scripted, text):
    server.reply = scripted
    reply = call(endpoint)
    assert (reply.text, reply.reasoning) == (text, "Flutter?")


@only(Provider.OPENAI_COMPATIBLE)
@pytest.mark.parametrize(
    ("body", "quoted"),
    [
        ({"choices": [{"message": {"content": "The rhy"}, "finish_reason": "abort"}]}, "abort"),
        ({"error": {"message": "No model is loaded"}}, "No model is loaded"),
    ],
)
def test_a_servers_own_failure_sent_as_a_success_is_not_the_models_answer(server, endpoint, body, quoted):
    server.reply = Raw(body)
    assert quoted in str(failure(endpoint))


def test_threads_each_get_their_own_reply(server, endpoint):
    server.reply = lambda request: request.text

    def echo(number):
        reply = ask(endpoint, [Turn(str(number))], RequestSettings(temperature=number / 100))
        return reply.text, reply.settings_sent["temperature"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(echo, range(40))) == [(str(number), number / 100) for number in range(40)]


def test_importing_the_client_loads_no_sdk():
    code = "import sys, evaluations.llm.client; assert not {'pydantic_ai', 'openai', 'httpx2'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)

"""Ask a language model one question, from any thread."""

import json
import ssl
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from evaluations.llm import faults
from evaluations.llm.compatible import BROKEN_OFF, FINISHES, Compatible
from evaluations.llm.messages import Endpoint, Finish, Provider, Reply, Settings, Turn
from evaluations.llm.providers import address, build_model, detail_as_sent, detail_for_image, detail_for_request

if TYPE_CHECKING:
    from httpx2 import Request
    from pydantic_ai.messages import ModelMessage, ModelResponse
    from pydantic_ai.settings import ModelSettings

_NOT_SETTINGS = {"model", "messages", "contents", "stream"}
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


def ask(endpoint: Endpoint, turns: Sequence[Turn], settings: Settings) -> Reply:
    """Make exactly one request. Anything the model says is a Reply; every failure is a CallError."""
    faults.check(endpoint)
    try:
        return _connection(endpoint).ask(turns, settings)
    except Exception as error:
        # The SDKs raise errors of every type on a strange reply. None is chained, as it may quote the key.
        raise faults.explain(error, endpoint) from None


class _Connection:
    """One thread's SDK client for one endpoint. It is bound to that thread's event loop, so it cannot be shared."""

    def __init__(self, endpoint: Endpoint) -> None:
        import httpx2

        self.endpoint = endpoint
        self.settings_sent: dict[str, Any] = {}
        hooks = [self._note_settings, self._address_azure]
        http = httpx2.AsyncClient(event_hooks={"request": hooks}, **_http_options(endpoint))
        self.model = build_model(endpoint, http)

    def ask(self, turns: Sequence[Turn], settings: Settings) -> Reply:
        from pydantic_ai.direct import model_request_sync

        wanted: ModelSettings = {"timeout": self.endpoint.timeout_s, "request_timeout": self.endpoint.timeout_s}
        if settings.temperature is not None:
            wanted["temperature"] = settings.temperature
        if settings.max_tokens is not None:
            wanted["max_tokens"] = settings.max_tokens
        if any(turn.images for turn in turns):
            wanted |= cast("ModelSettings", detail_for_request(self.endpoint))
        messages = list(_messages(self.endpoint, turns))
        response = model_request_sync(self.model, messages, model_settings=wanted, instrument=False)
        return _reply(response, self.settings_sent)

    async def _note_settings(self, request: "Request") -> None:
        body = json.loads(request.content)
        body |= body.pop("generationConfig", {})
        self.settings_sent = {name: value for name, value in body.items() if name not in _NOT_SETTINGS}
        if levels := detail_as_sent(body):
            self.settings_sent["image_detail"] = levels

    async def _address_azure(self, request: "Request") -> None:
        """OpenAI's SDK adds headers from the environment, which are meant for OpenAI alone."""
        if self.endpoint.provider == Provider.AZURE:
            for name in set(request.headers) - _PLAIN_HEADERS:
                del request.headers[name]
            request.headers["api-key"] = self.endpoint.key


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.connections: dict[Endpoint, _Connection | Compatible] = {}


_thread = _PerThread()
_building = threading.Lock()


def _connection(endpoint: Endpoint) -> _Connection | Compatible:
    if endpoint not in _thread.connections:
        # Threads that import an SDK at the same moment can see it half loaded.
        with _building:
            import httpx2

            if endpoint.provider == Provider.OPENAI_COMPATIBLE:
                _thread.connections[endpoint] = Compatible(endpoint, httpx2.Client(**_http_options(endpoint)))
            else:
                _thread.connections[endpoint] = _Connection(endpoint)
    return _thread.connections[endpoint]


def _http_options(endpoint: Endpoint) -> dict[str, Any]:
    # What is meant for a model on this machine must not leave it through a proxy.
    elsewhere = urlsplit(address(endpoint)).hostname not in _THIS_MACHINE
    return {"verify": _ssl_context(), "timeout": endpoint.timeout_s, "trust_env": elsewhere}


@cache
def _ssl_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a call does, so it is done once."""
    import httpx2

    return httpx2.create_ssl_context()


def _messages(endpoint: Endpoint, turns: Sequence[Turn]) -> Iterator["ModelMessage"]:
    from pydantic_ai.messages import BinaryContent, ModelRequest, ModelResponse, TextPart, UserPromptPart

    for turn in turns:
        images = [
            BinaryContent(image.data, media_type=image.media_type, vendor_metadata=detail_for_image(endpoint, image))
            for image in turn.images
        ]
        yield ModelRequest([UserPromptPart([*images, turn.text] if images else turn.text)])
        if turn.reply is not None:
            yield ModelResponse([TextPart(turn.reply)])


def _reply(response: "ModelResponse", settings_sent: dict[str, Any]) -> Reply:
    from pydantic_ai.messages import TextPart

    details = response.provider_details or {}
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    finish = FINISHES.get(response.finish_reason or "", Finish.COMPLETE)
    if response.finish_reason == "error" or details.get("finish_reason") in BROKEN_OFF:
        raise ValueError(f"the reply was broken off with {details.get('finish_reason')}")
    if not (response.parts or response.finish_reason or response.usage.input_tokens):
        raise ValueError("no content")
    return Reply(
        text=text or details.get("refusal") or "",
        finish=finish,
        reasoning=response.thinking or "",
        model_version=response.model_name or "",
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
        settings_sent=settings_sent,
    )

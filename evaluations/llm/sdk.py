"""Asking through pydantic-ai and a provider's SDK. These are slow to import, so this is imported only when needed."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, cast

import httpx2
from pydantic_ai.direct import model_request_sync
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings

from evaluations.llm import clouds, network
from evaluations.llm.endings import finish_of
from evaluations.llm.fields import encoded, merged, settings_in
from evaluations.llm.messages import Endpoint, Outline, Provider, Reply, RequestSettings, Turn
from evaluations.llm.providers import (
    address,
    bedrock_model,
    build_model,
    detail_for_image,
    detail_for_request,
    reasoning_settings,
)


class _NotSent(Exception):
    """The request was wanted only for its settings."""


class SdkConnection:
    """One thread's SDK client for one endpoint. It is bound to that thread's event loop, so it cannot be shared."""

    def __init__(self, endpoint: Endpoint, *, sends: bool = True) -> None:
        self._endpoint, self._sends = endpoint, sends
        self._extra: dict[str, Any] = {}
        self._token = ""
        self._outline: Outline | None = None
        if endpoint.provider == Provider.BEDROCK:
            client = clouds.bedrock_client(endpoint)
            client.meta.events.register("before-call", self._amend_for_bedrock)
            self._model = bedrock_model(endpoint, client)
        else:
            self._model = build_model(
                endpoint, _Http(self, **network.http_options(address(endpoint), endpoint.timeout_s))
            )

    def ask(self, turns: Sequence[Turn], settings: RequestSettings) -> Reply:
        if self._endpoint.provider == Provider.VERTEX:
            self._token = clouds.access_token(self._endpoint.provider)
        response = self._request(turns, settings)
        assert self._outline
        settings_sent, self._outline = settings_in(self._outline.body), None
        return _reply(response, settings_sent)

    def outline(self, settings: RequestSettings) -> Outline:
        try:
            self._request([Turn("?")], settings)
        except Exception:
            # Each SDK wraps _NotSent in an error of its own.
            if self._outline is None:
                raise
        assert self._outline
        return self._outline

    def _request(self, turns: Sequence[Turn], settings: RequestSettings) -> ModelResponse:
        endpoint = self._endpoint
        self._extra, self._outline = settings.extra, None
        wanted = {"temperature": settings.temperature, "max_tokens": settings.max_tokens}
        given: dict[str, Any] = {name: value for name, value in wanted.items() if value is not None}
        given |= {"request_timeout": endpoint.timeout_s} | reasoning_settings(endpoint, settings.reasoning)
        if endpoint.provider != Provider.BEDROCK:
            given["timeout"] = endpoint.timeout_s
        if any(turn.images for turn in turns):
            given |= detail_for_request(endpoint)
        output = ModelRequestParameters()
        if settings.schema and self._model.profile.get("supports_json_schema_output"):
            shape = OutputObjectDefinition(settings.schema, name="answer")
            output = ModelRequestParameters(output_mode="native", output_object=shape)
        return model_request_sync(
            self._model,
            list(_messages(endpoint, turns, settings.system)),
            model_settings=cast(ModelSettings, given),
            model_request_parameters=output,
            instrument=False,
        )

    def _amended(self, content: bytes, url: str = "", headers: dict[str, str] | None = None) -> bytes:
        """The body that the SDK made, with the extra fields. The request is noted."""
        self._outline = Outline(merged(json.loads(content), self._extra), url, headers or {})
        if not self._sends:
            raise _NotSent
        return encoded(self._outline.body) if self._extra else content

    def _amend_for_bedrock(self, params: dict[str, Any], **_: object) -> None:
        params["body"] = self._amended(params["body"])

    def amend(self, request: httpx2.Request) -> httpx2.Request:
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        if (content := self._amended(request.content, str(request.url), headers)) is not request.content:
            request = httpx2.Request(
                request.method, request.url, headers=headers, content=content, extensions=request.extensions
            )
        if self._token:
            request.headers["authorization"] = f"Bearer {self._token}"
        return request


class _Http(httpx2.AsyncClient):
    """Shows its connection each request as it leaves."""

    def __init__(self, connection: SdkConnection, **options: Any) -> None:
        super().__init__(**options)
        self._connection = connection

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        return await super().send(self._connection.amend(request), **options)


def _messages(endpoint: Endpoint, turns: Sequence[Turn], system: str) -> Iterator[ModelMessage]:
    if system:
        yield ModelRequest([SystemPromptPart(system)])
    for turn in turns:
        images = [
            BinaryContent(image.data, media_type=image.media_type, vendor_metadata=detail_for_image(endpoint, image))
            for image in turn.images
        ]
        yield ModelRequest([UserPromptPart([*images, turn.text] if images else turn.text)])
        if turn.reply is not None:
            yield ModelResponse([TextPart(turn.reply)])


def _reply(response: ModelResponse, settings_sent: dict[str, Any]) -> Reply:
    details, usage = response.provider_details or {}, response.usage
    # The provider's own word comes first: pydantic-ai files an account that is switched off under refusals.
    ending = details.get("finish_reason") or details.get("block_reason") or response.finish_reason
    if not (response.parts or ending or usage.input_tokens):
        raise ValueError("no content")
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    return Reply(
        text=text or details.get("refusal") or "",
        finish=finish_of(ending, (usage.input_tokens, usage.output_tokens)),
        reasoning=response.thinking or "",
        model_version=response.model_name or "",
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        settings_sent=settings_sent,
    )

"""OpenAI's chat protocol, as OpenAI, Azure and other servers speak it.

This goes without OpenAI's SDK, which rejects other servers' looser replies, sends them credentials from the
environment, and takes more CPU a call than all the rest of a run.
"""

import json
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from evaluations.llm import clouds, network
from evaluations.llm.endings import BadEnding, check_context, finish_of_completion, tokens_of
from evaluations.llm.faults import StatusError, raise_reported
from evaluations.llm.fields import encoded, merged, settings_in
from evaluations.llm.messages import Endpoint, Fault, Finish, Image, Provider, Reply, RequestSettings, Turn
from evaluations.llm.outlines import outline_of
from evaluations.llm.providers import AZURE, address, detail_for_image, openai_effort


class Compatible:
    def __init__(self, endpoint: Endpoint) -> None:
        import httpx2

        self._endpoint = endpoint
        self._http = httpx2.Client(**network.http_options(address(endpoint), endpoint.timeout_s))

    def ask(self, turns: Sequence[Turn], settings: RequestSettings) -> Reply:
        endpoint = self._endpoint
        headers = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        base, mark, query = address(endpoint).partition("?")
        url = f"{base.rstrip('/')}/chat/completions{mark}{query}"
        return self._exchange(url, headers, request_body(endpoint, turns, settings), turns, settings)

    def _exchange(
        self, url: str, headers: dict[str, str], body: dict[str, Any], turns: Sequence[Turn], settings: RequestSettings
    ) -> Reply:
        completion = self._post(url, headers | {"content-type": "application/json"}, encoded(body))
        reply = _reply(completion, self._endpoint, settings_in(body))
        check_context(completion, self._endpoint, turns, settings)
        return reply

    def _post(self, url: str, headers: dict[str, str], body: bytes) -> Any:
        deadline = time.monotonic() + self._endpoint.timeout_s
        received = bytearray()
        with self._http.stream("POST", url, content=body, headers=headers) as response:
            # The client's own time-out is for each read, and some gateways send spaces for as long as they wait.
            for chunk in response.iter_bytes():
                received += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
        text = received.decode(errors="replace")
        if not response.is_success:
            raise StatusError(response.status_code, text, response.headers)
        return json.loads(text)


class OpenAIChat(Compatible):
    """The SDK, which knows the settings that each model takes, words a request once. Each call puts its turns in."""

    def ask(self, turns: Sequence[Turn], settings: RequestSettings) -> Reply:
        endpoint = self._endpoint
        outline = outline_of(endpoint, settings)
        # Before the outline's own question comes the system prompt, in the role that this model takes it in.
        messages = [*outline.body["messages"][:-1], *chat_messages(turns, partial(detail_for_image, endpoint))]
        body = outline.body | {"messages": messages}
        if endpoint.provider == Provider.AZURE:
            headers = {"api-key": endpoint.key}
        elif endpoint.provider == Provider.AZURE_ENTRA:
            headers = {"authorization": f"Bearer {clouds.access_token(endpoint.provider)}"}
        else:
            # These include any from the environment, such as the organisation, which are meant for OpenAI alone.
            headers = outline.headers | {"authorization": f"Bearer {endpoint.key}"}
        try:
            return self._exchange(outline.url, headers, body, turns, settings)
        except StatusError as error:
            if endpoint.provider in AZURE and error.status_code == 400 and _code_of(error.body) == "content_filter":
                return Reply("", Finish.REFUSED, settings_sent=settings_in(body))
            raise


def _code_of(body: object) -> object:
    error = body.get("error") if isinstance(body, dict) else None
    return error.get("code") if isinstance(error, dict) else None


def request_body(endpoint: Endpoint, turns: Sequence[Turn], settings: RequestSettings) -> dict[str, Any]:
    system = [{"role": "system", "content": settings.system}] if settings.system else []
    shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": settings.schema}}
    body = {
        "model": endpoint.model_id,
        "messages": [*system, *chat_messages(turns)],
        "stream": False,
        "temperature": settings.temperature,
        "max_tokens": settings.max_tokens,
        "reasoning_effort": openai_effort(settings.reasoning) or None,
        "response_format": shape if settings.schema else None,
    }
    return merged({name: value for name, value in body.items() if value is not None}, settings.extra)


def chat_messages(
    turns: Sequence[Turn], detail_for: Callable[[Image], dict[str, Any] | None] = lambda _: None
) -> Iterator[dict[str, Any]]:
    for turn in turns:
        images = []
        for image in turn.images:
            url = f"data:{image.media_type};base64,{b64encode(image.data).decode()}"
            images.append({"type": "image_url", "image_url": {"url": url, **(detail_for(image) or {})}})
        yield {"role": "user", "content": [*images, {"type": "text", "text": turn.text}] if images else turn.text}
        if turn.reply is not None:
            yield {"role": "assistant", "content": turn.reply}


def _reply(completion: Any, endpoint: Endpoint, settings_sent: dict[str, Any]) -> Reply:
    """Small servers leave out much of the bookkeeping, so only the message is required."""
    if not isinstance(completion, dict):
        raise ValueError("no content")
    raise_reported(completion)
    if not completion.get("choices"):
        raise ValueError("no content")
    choice, tokens = completion["choices"][0], tokens_of(completion)
    finish = finish_of_completion(completion, endpoint, settings_sent.get("max_tokens"))
    # Gemini leaves the message out when it filters a reply.
    message = choice["message"] if finish == Finish.COMPLETE else choice.get("message") or {}
    content = message.get("content")
    text, thoughts = _split_reasoning(_text_of(content, "text"))
    parts = content if isinstance(content, list) else None
    reasoning = _text_of(message.get("reasoning_content") or message.get("reasoning") or parts, "thinking")
    refusal = str(message.get("refusal") or "")
    # A model that chose to say nothing has at least read the prompt.
    was_asked = choice.get("finish_reason") and (any(tokens) or reasoning or thoughts)
    if finish == Finish.COMPLETE and not (text or refusal or was_asked):
        raise BadEnding(Fault.BROKEN_OFF, "no text, and no reason for it", tokens)
    return Reply(
        text=text or refusal,
        finish=Finish.REFUSED if refusal else finish,
        reasoning="\n\n".join(filter(None, [reasoning, *thoughts])),
        model_version=str(completion.get("model") or ""),
        input_tokens=tokens[0],
        output_tokens=tokens[1],
        settings_sent=settings_sent,
    )


def _text_of(content: Any, kind: str) -> str:
    """Content is text, or a list of parts. Mistral's reasoning is a part that holds parts of its own."""
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(_text_of(part.get(kind), "text") for part in content)


def _split_reasoning(content: str) -> tuple[str, list[str]]:
    """A cut-off reply lacks the closing tag, and some chat templates put the opening one in the prompt."""
    if content.lstrip().startswith("<think>") and "</think>" not in content:
        content += "</think>"
    *closed, last = content.split("</think>")
    parts = [piece.partition("<think>") if "<think>" in piece else ("", "", piece) for piece in closed]
    return "".join(text for text, _, _ in parts) + last, [thought for _, _, thought in parts]

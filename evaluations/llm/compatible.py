"""OpenAI's chat protocol as other servers speak it.

This goes without OpenAI's SDK, which rejects their looser replies, sends them credentials from the environment, and
takes more CPU a call than all the rest of a run.
"""

import json
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from evaluations.llm.faults import StatusError
from evaluations.llm.messages import Endpoint, Finish, Reply, Settings, Turn
from evaluations.llm.providers import address

if TYPE_CHECKING:
    from httpx2 import Client

FINISHES = {"length": Finish.CUT_OFF, "content_filter": Finish.REFUSED}
# Neither of these is the model's doing, so neither may be scored as its answer.
BROKEN_OFF = ("error", "abort")


class Compatible:
    def __init__(self, endpoint: Endpoint, http: "Client") -> None:
        self._endpoint, self._http = endpoint, http

    def ask(self, turns: Sequence[Turn], settings: Settings) -> Reply:
        wanted = {"temperature": settings.temperature, "max_tokens": settings.max_tokens}
        sent = {name: value for name, value in wanted.items() if value is not None}
        body = {"model": self._endpoint.model_id, "messages": list(_messages(turns)), "stream": False, **sent}
        return _reply(self._post(json.dumps(body).encode()), sent)

    def _post(self, body: bytes) -> Any:
        endpoint, deadline = self._endpoint, time.monotonic() + self._endpoint.timeout_s
        headers = {"content-type": "application/json"}
        if endpoint.key:
            headers["authorization"] = f"Bearer {endpoint.key}"
        base, mark, query = address(endpoint).partition("?")
        url = f"{base.rstrip('/')}/chat/completions{mark}{query}"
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


def _messages(turns: Sequence[Turn]) -> Iterator[dict[str, Any]]:
    for turn in turns:
        urls = [f"data:{image.media_type};base64,{b64encode(image.data).decode()}" for image in turn.images]
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        yield {"role": "user", "content": [*images, {"type": "text", "text": turn.text}] if images else turn.text}
        if turn.reply is not None:
            yield {"role": "assistant", "content": turn.reply}


def _reply(completion: Any, settings_sent: dict[str, Any]) -> Reply:
    """Small servers leave out much of the bookkeeping, so only the message is required."""
    if not isinstance(completion, dict):
        raise ValueError("no content")
    if not completion.get("choices"):
        raise ValueError(completion.get("error") or "no content")
    choice, usage = completion["choices"][0], completion.get("usage") or {}
    message, ending = choice["message"], choice.get("finish_reason")
    if ending in BROKEN_OFF:
        raise ValueError(f"the reply was broken off with {ending}")
    content = message.get("content")
    text, thoughts = _split_reasoning(_text_of(content, "text"))
    parts = content if isinstance(content, list) else None
    reasoning = _text_of(message.get("reasoning_content") or message.get("reasoning") or parts, "thinking")
    refusal = str(message.get("refusal") or "")
    if not (text or thoughts or reasoning or refusal or ending or usage.get("prompt_tokens")):
        raise ValueError("no content")
    return Reply(
        text=text or refusal,
        finish=Finish.REFUSED if refusal else FINISHES.get(ending, Finish.COMPLETE),
        reasoning="\n\n".join(filter(None, [reasoning, *thoughts])),
        model_version=str(completion.get("model") or ""),
        input_tokens=_count(usage.get("prompt_tokens")),
        output_tokens=_count(usage.get("completion_tokens")),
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


def _count(tokens: object) -> int:
    """A count that makes no sense must not cost the reply."""
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 10**8 else 0

"""A stand-in for a model provider, on loopback. It speaks OpenAI's, Anthropic's, Gemini's and Bedrock's wire protocols.

    with ModelServer(reply=lambda request: "Sinus rhythm" if request.images else Refuse()) as server:
        ...  # server.url serves as the base URL for any provider

A reply is text or one of the classes below, or a function from a Request to one of those.
"""

import base64
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL_VERSION = "test-model-2025-01-01"
INPUT_TOKENS = 120
OUTPUT_TOKENS = 30


@dataclass
class Answer:
    text: str = ""
    reasoning: str = ""


class CutOff(Answer):
    """The token limit was reached."""


@dataclass
class Refuse(Answer):
    text: str = "I can't help with that."


@dataclass
class Ended(Answer):
    """With this reason for ending, in the provider's own word."""

    ending: str | None = None


@dataclass
class HttpError:
    status: int
    message: str = "Something went wrong"
    headers: dict = field(default_factory=dict)


class OutOfQuota:
    """Each provider's own way of saying that the account is empty."""


class Hang:
    """No answer until the server stops."""


class Drop:
    """The connection is closed without an answer."""


class Trickle:
    """Spaces, until the server stops."""


@dataclass
class Raw:
    """Exactly this body: bytes, or anything else as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    """`turns` is the dialogue as (role, text). `text` and `images` are the last turn's. Header names are lower case."""

    path: str
    headers: dict
    body: dict
    turns: list
    images: list

    @property
    def text(self):
        return self.turns[-1][1]

    @property
    def system(self):
        """The system prompt, in any protocol."""
        given = self.body.get("system") or self.body.get("systemInstruction", {}).get("parts", [])
        among_turns = [text for role, text in self.turns if role in ("system", "developer")]
        return _text(_blocks({"content": given})) + "".join(among_turns)


def _blocks(message):
    content = message["content"]
    return [{"text": content}] if isinstance(content, str) else content


def _text(blocks):
    return "".join(block.get("text", "") for block in blocks)


class _OpenAI:
    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def turns(self, body):
        return [(message["role"], _text(_blocks(message))) for message in body["messages"]]

    def images(self, body):
        blocks = _blocks(body["messages"][-1])
        return [block["image_url"]["url"].partition(",")[2] for block in blocks if "image_url" in block]

    def answer(self, answer):
        message = {"role": "assistant", "content": answer.text}
        if isinstance(answer, Refuse):
            message |= {"content": None, "refusal": answer.text}
        if answer.reasoning:
            message["reasoning_content"] = answer.reasoning
        finish = getattr(answer, "ending", "length" if isinstance(answer, CutOff) else "stop")
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1735689600,
            "model": MODEL_VERSION,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def error(self, status, message, code=None):
        return {"error": {"message": message, "type": code or "error", "param": None, "code": code}}

    def out_of_quota(self):
        return Raw(self.error(429, "You exceeded your current quota.", "insufficient_quota"), 429)


class _Azure(_OpenAI):
    def key(self, headers):
        return headers.get("api-key") or super().key(headers)


class _Anthropic(_OpenAI):
    def key(self, headers):
        return headers.get("x-api-key") or super().key(headers)

    def images(self, body):
        return [block["source"]["data"] for block in _blocks(body["messages"][-1]) if "source" in block]

    def answer(self, answer):
        content = [{"type": "thinking", "thinking": answer.reasoning, "signature": "x"}] if answer.reasoning else []
        content += [{"type": "text", "text": answer.text}] if answer.text else []
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": MODEL_VERSION,
            "content": content,
            "stop_reason": getattr(
                answer, "ending", {CutOff: "max_tokens", Refuse: "refusal"}.get(type(answer), "end_turn")
            ),
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def error(self, status, message):
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        return {"type": "error", "error": {"type": f"{kinds.get(status, 'api')}_error", "message": message}}

    def out_of_quota(self):
        return Raw(self.error(400, "Your credit balance is too low to access the Anthropic API."), 400)


class _Gemini:
    def key(self, headers):
        return headers.get("x-goog-api-key") or _OpenAI().key(headers)

    def turns(self, body):
        return [(turn["role"].replace("model", "assistant"), _text(turn["parts"])) for turn in body["contents"]]

    def images(self, body):
        return [part["inlineData"]["data"] for part in body["contents"][-1]["parts"] if "inlineData" in part]

    def answer(self, answer):
        parts = [{"text": answer.reasoning, "thought": True}] if answer.reasoning else []
        parts += [{"text": answer.text}] if answer.text else []
        finish = getattr(answer, "ending", {CutOff: "MAX_TOKENS", Refuse: "SAFETY"}.get(type(answer), "STOP"))
        thoughts = 10 if answer.reasoning else 0
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
            "modelVersion": MODEL_VERSION,
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS - thoughts,
                "thoughtsTokenCount": thoughts,
            },
        }

    def error(self, status, message, details=()):
        names = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        name = names.get(status, "UNAVAILABLE")
        return {"error": {"code": status, "message": message, "status": name, "details": details}}

    def out_of_quota(self):
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}
        details = [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "20s"},
        ]
        return Raw(self.error(429, "You exceeded your current quota.", details), 429)


class _Bedrock(_OpenAI):
    def images(self, body):
        return [block["image"]["source"]["bytes"] for block in body["messages"][-1]["content"] if "image" in block]

    def answer(self, answer):
        content = [{"reasoningContent": {"reasoningText": {"text": answer.reasoning}}}] if answer.reasoning else []
        content += [{"text": answer.text}] if answer.text else []
        usual = {CutOff: "max_tokens", Refuse: "content_filtered"}.get(type(answer), "end_turn")
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": getattr(answer, "ending", usual),
            "usage": {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "totalTokens": 150},
            "metrics": {"latencyMs": 1},
        }

    def error(self, status, message):
        return {"message": message}


def _protocol(path):
    if path.startswith("/model/") and path.endswith("/converse"):
        return _Bedrock()
    if "/projects/" in path:
        return _Gemini() if path.endswith(":generateContent") else _Anthropic()
    if path.startswith("/v1beta/models/") and path.endswith(":generateContent"):
        return _Gemini()
    if path.removeprefix("/v1") == "/openai/v1/chat/completions":
        return _Azure()
    return {"/v1/chat/completions": _OpenAI(), "/v1/messages": _Anthropic()}.get(path.partition("?")[0])


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Clients time out, and tests kill workers.
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = None if self.server.stopped.is_set() else self.server.respond(self.path, headers, body)
        if raw is None:
            self.close_connection = True
            return
        if isinstance(raw, Trickle):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n")
            while not self.server.stopped.wait(0.02):
                self.wfile.write(b" ")
            self.close_connection = True
            return
        data = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
        self.send_response(raw.status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(data)} | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


class ModelServer(ThreadingHTTPServer):
    """`reply` and `key` may be changed while it runs. `requests` has every request, even those refused for the key."""

    request_queue_size = 256

    def __init__(self, reply="OK", key=None, tls=None, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.reply = reply
        self.key = key
        self.requests = []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.stopped = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def respond(self, path, headers, body):
        protocol = _protocol(path)
        if protocol is None:
            return Raw({"detail": "Not Found"}, 404)
        images = [base64.urlsafe_b64decode(image) for image in protocol.images(body)]
        request = Request(path, headers, body, protocol.turns(body), images)
        self.requests.append(request)
        if self.key is not None and protocol.key(headers) != self.key:
            return Raw(protocol.error(401, f"Incorrect API key provided: {protocol.key(headers)}"), 401)
        match self.reply(request) if callable(self.reply) else self.reply:
            case str(text):
                return Raw(protocol.answer(Answer(text)))
            case Answer() as answer:
                return Raw(protocol.answer(answer))
            case HttpError(status, message, error_headers):
                return Raw(protocol.error(status, message), status, error_headers)
            case OutOfQuota():
                return protocol.out_of_quota()
            case (Raw() | Trickle()) as raw:
                return raw
            case Drop():
                return None
            case Hang():
                self.stopped.wait()
                return None
            case other:
                raise TypeError(f"{other!r} is not a reply")

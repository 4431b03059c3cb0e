"""Why a call failed, and what the person running it can do."""

import json
import math
import re
import textwrap
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from evaluations.llm import clouds, network
from evaluations.llm.endings import FAILURES, BadEnding, finish_of, tokens_of
from evaluations.llm.messages import CallError, Endpoint, Fault, Provider
from evaluations.llm.providers import AZURE, address

_QUOTE_LENGTH = 200
_MESSAGE_NAMES = ("error", "Error", "message", "Message", "detail")

_SENTENCES = {
    Fault.BAD_KEY: "{host} did not accept the key{quote}; check the model's key.",
    Fault.QUOTA: "The account at {host} has run out of quota or credit{quote}; add credit or wait for it to reset.",
    Fault.NOT_FOUND: "The model {model} was not found at {host}{quote}; check the model id and the address.",
    Fault.UNREACHABLE: "{host} could not be reached{quote}; check the address and that the server is running.",
    Fault.RATE_LIMITED: "{host} is limiting the rate of requests{quote}; wait, or send fewer at once.",
    Fault.OVERLOADED: "{host} is overloaded or failing{quote}; try again later.",
    Fault.TIMEOUT: "{host} did not answer within {timeout_s:g} s; raise the model's time-out, and retry.",
    Fault.MALFORMED: "{host} sent something that is not a model's reply{quote}; check the address and the provider.",
    Fault.REJECTED: "{host} rejected the request{quote}; check that the model takes these images and settings.",
    Fault.FLAGGED: "The moderation at {host} stopped this case before the model answered{quote}.",
    Fault.BROKEN_OFF: "{host} broke the reply off{quote}; try again later.",
    Fault.SUSPENDED: "{host} has limited or switched off the account{quote}; take it up with the provider.",
    Fault.TRUNCATED: "The context of {model} at {host} is too small{quote}; for Ollama, set "
    "OLLAMA_CONTEXT_LENGTH=32768 where it runs, and restart it.",
}
_UNTRUSTED = (
    "The certificate of {host} is not trusted{quote}; if your hospital's own authority issued it, name that "
    "authority's file in SSL_CERT_FILE."
)
_NO_PROXY = "The proxy did not let the request through to {host}{quote}; check HTTPS_PROXY and NO_PROXY."
_NO_IDENTITY = "{host} did not accept the worker's sign-in{quote}; check its credentials and their permissions."

_MODERATION = re.compile(
    r"flagged_input|was flagged|content_?(policy_?violation|filter)|data_?inspection_?failed", re.IGNORECASE
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|billing_not_active|arrearage|insufficient.balance|余额不足"
    r"|credit balance is too low|used all available credits|PerDayPerProject",
    re.IGNORECASE,
)
# Alibaba's limit of tokens a minute has the same code as an empty account at OpenAI.
_ALIBABA = re.compile(r"aliyun|alibaba|dashscope|qwen|allocated quota|token-limit|per.minute|\bTPM\b", re.I)
_STATUS_OF_CODE = {"rate_limit_exceeded": 429, "insufficient_quota": 429, "server_error": 500}
_STATUS_OF_MINIMAX_CODE = {1002: 429, 1004: 401, 1008: 402, 1039: 429, 2049: 401}
_GATEWAY_LOST_REPLY = (502, 504, 524)
_CONNECTION_DROPPED = ("ReadError", "RemoteProtocolError", "ConnectionClosedError")

_STATUS_FAULTS = {
    401: Fault.BAD_KEY,
    402: Fault.QUOTA,
    403: Fault.BAD_KEY,
    404: Fault.NOT_FOUND,
    405: Fault.NOT_FOUND,
    407: Fault.UNREACHABLE,
    408: Fault.TIMEOUT,
    429: Fault.RATE_LIMITED,
}


class StatusError(Exception):
    """An HTTP error that came through no SDK."""

    def __init__(self, status: int, text: str, headers: Mapping[str, str], tokens: tuple[int, int] = (0, 0)) -> None:
        super().__init__(text)
        self.body: object = text
        with suppress(ValueError):
            self.body = json.loads(text)
        self.status_code, self.tokens = status, tokens
        self.retry_after = _seconds_to_wait(headers.get("retry-after", ""))
        if in_milliseconds := _seconds_to_wait(headers.get("retry-after-ms", "")):
            self.retry_after = in_milliseconds / 1000


def raise_reported(completion: dict[str, Any]) -> None:
    """Raise the failure that a gateway reports inside a reply in OpenAI's protocol whose own status was 200."""
    choices = completion.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    if error := choice.get("error") or completion.get("error"):
        code = str(error.get("code") if isinstance(error, dict) else "")
        if 400 <= (status := int(code) if code.isdecimal() else _STATUS_OF_CODE.get(code, 0)) < 600:
            raise StatusError(status, json.dumps(error), {}, tokens_of(completion))
        raise BadEnding(Fault.BROKEN_OFF, _innermost(error), tokens_of(completion))
    if isinstance(minimax := completion.get("base_resp"), dict) and (number := minimax.get("status_code")):
        status = _STATUS_OF_MINIMAX_CODE.get(number, 500)
        raise StatusError(status, str(minimax.get("status_msg") or number), {}, tokens_of(completion))
    if str(native := choice.get("native_finish_reason")).lower() in FAILURES:
        finish_of(native, tokens_of(completion))


def check(endpoint: Endpoint) -> None:
    """Raise for an endpoint that no call could succeed on."""
    if not _host(endpoint):
        message = "The model has no valid address; give one such as http://localhost:11434/v1."
        raise CallError(Fault.UNREACHABLE, message)
    if endpoint.provider in clouds.EXTRAS and (problem := clouds.address_problem(endpoint.provider, address(endpoint))):
        raise CallError(Fault.UNREACHABLE, problem)
    key = endpoint.key
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        message = "The model's key has a space, line break or other character that cannot be sent; enter it again."
        raise CallError(Fault.BAD_KEY, message)
    if not key and endpoint.provider not in (Provider.OPENAI_COMPATIBLE, *clouds.EXTRAS):
        raise CallError(Fault.BAD_KEY, f"{_host(endpoint)} needs a key and the model has none; give it one.")


def explain(error: Exception, endpoint: Endpoint) -> CallError:
    if isinstance(error, CallError):
        return error
    if isinstance(error, ImportError) and (extra := clouds.EXTRAS.get(endpoint.provider)):
        message = f"This provider needs an extra package; install it with: pip install 'ecgreview[{extra}]'."
        return CallError(Fault.NOT_FOUND, message)
    said = _innermost(getattr(error, "body", None) or str(error))
    if endpoint.key:
        said = said.replace(endpoint.key, "[key]")
    said = textwrap.shorten(said, _QUOTE_LENGTH, placeholder="…").rstrip(".")
    kind, sentence = _diagnose(error, endpoint)
    message = sentence.format(
        host=_host(endpoint),
        model=endpoint.model_id,
        timeout_s=endpoint.timeout_s,
        quote=f" (“{said}”)" if said else "",
    )
    if kind == Fault.UNREACHABLE and network.is_local(endpoint.base_url):
        message += f" If ecgreview runs in Docker, the machine itself is {network.DOCKER_HOST}."
    tokens = getattr(error, "tokens", (0, 0))
    uncounted = not any(tokens) and _may_have_been_answered(error, kind)
    return CallError(kind, message, getattr(error, "retry_after", None), tokens, uncounted)


def _may_have_been_answered(error: Exception, kind: Fault) -> bool:
    """Whether it is the reply that was lost, and not the request that was turned away."""
    return (
        kind in (Fault.TIMEOUT, Fault.MALFORMED, Fault.BROKEN_OFF)
        or getattr(error, "status_code", None) in _GATEWAY_LOST_REPLY
        or any(type(cause).__name__ in _CONNECTION_DROPPED for cause in _causes(error))
    )


def _diagnose(error: Exception, endpoint: Endpoint) -> tuple[Fault, str]:
    causes = list(_causes(error))
    names = {type(cause).__name__ for cause in causes}
    if any("CERTIFICATE_VERIFY_FAILED" in str(cause) for cause in causes) and not hasattr(error, "status_code"):
        return Fault.UNREACHABLE, _UNTRUSTED
    if names & {"ProxyError", "ProxyConnectionError"} or getattr(error, "status_code", None) == 407:
        return Fault.UNREACHABLE, _NO_PROXY
    if names & {"NoCredentialsError", "PartialCredentialsError", "CredentialRetrievalError", "TokenRetrievalError"}:
        return Fault.BAD_KEY, _NO_IDENTITY
    is_ours = endpoint.provider in (Provider.OPENAI_COMPATIBLE, Provider.OPENAI, *AZURE) or isinstance(
        error, StatusError | BadEnding
    )
    kind = _from_body(error, endpoint) or (_classify(error) if is_ours else _classify_from_sdk(error))
    signs_in = endpoint.provider in clouds.EXTRAS and not endpoint.key
    return kind, _NO_IDENTITY if kind == Fault.BAD_KEY and signs_in else _SENTENCES[kind]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__ or error.__context__


def _from_body(error: Exception, endpoint: Endpoint) -> Fault | None:
    """The faults whose status misleads."""
    status, body = getattr(error, "status_code", None), str(getattr(error, "body", ""))
    if status in (400, 403) and _MODERATION.search(body):
        return Fault.FLAGGED
    if status in (400, 403) and "model_not_found" in body:
        return Fault.NOT_FOUND
    if status and _NO_CREDIT.search(body):
        passes = _ALIBABA.search(f"{body} {endpoint.base_url} {endpoint.model_id}") and "free " not in body.lower()
        return Fault.RATE_LIMITED if status == 429 and passes and "insufficient_quota" in body else Fault.QUOTA
    return None


def _host(endpoint: Endpoint) -> str:
    """The host and port without any password, or nothing if the address is not a web address."""
    try:
        url = urlsplit(address(endpoint))
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return ""
    return url.netloc.rpartition("@")[2] if valid else ""


def _classify(error: Exception) -> Fault:
    import httpx2

    match error:
        case StatusError():
            return _fault_of(error.status_code)
        case BadEnding():
            return error.kind
        case TimeoutError() | httpx2.TimeoutException():
            return Fault.TIMEOUT
        case httpx2.TransportError():
            return Fault.UNREACHABLE
    return Fault.MALFORMED


def _classify_from_sdk(error: Exception) -> Fault:
    from pydantic_ai import exceptions

    # The class comes before the status: an empty account can be a 400 or a 429, and Gemini's bad key is a 400.
    match error:
        case exceptions.ModelQuotaExceededError():
            return Fault.QUOTA
        case exceptions.ModelAuthenticationError():
            return Fault.BAD_KEY
        case exceptions.ModelNotFoundError():
            return Fault.NOT_FOUND
        case exceptions.ModelHTTPError(status_code=status):
            return _fault_of(status)
        case exceptions.ModelTimeoutError() | exceptions.ModelRequestTimeout():
            return Fault.TIMEOUT
        case exceptions.ModelConnectionError():
            return Fault.UNREACHABLE
        case exceptions.ModelRequestRejectedError() | exceptions.UserError():
            return Fault.REJECTED
    return Fault.MALFORMED


def _fault_of(status: int) -> Fault:
    return Fault.OVERLOADED if status >= 500 else _STATUS_FAULTS.get(status, Fault.REJECTED)


def _seconds_to_wait(retry_after: str) -> float | None:
    """The header holds seconds or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return seconds if 0 < seconds < math.inf else None


def _innermost(words: object) -> str:
    """The innermost message of an error's body, which each provider nests in its own way."""
    if isinstance(words, list) and words:  # As from Gemini's compatible endpoint.
        words = words[0]
    while isinstance(words, dict) and (inner := next(filter(None, map(words.get, _MESSAGE_NAMES)), None)):
        words = inner
    return str(words)

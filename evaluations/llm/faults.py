"""Why a call failed, and what the person running it can do."""

import json
import math
import textwrap
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from evaluations.llm.messages import CallError, Endpoint, Fault, Provider
from evaluations.llm.providers import address

_QUOTE_LENGTH = 200

_SENTENCES = {
    Fault.BAD_KEY: "{host} did not accept the key{quote}; check the model's key.",
    Fault.QUOTA: "The account at {host} has run out of quota or credit{quote}; add credit or wait for it to reset.",
    Fault.NOT_FOUND: "The model {model} was not found at {host}{quote}; check the model id and the address.",
    Fault.UNREACHABLE: "{host} could not be reached{quote}; check the address and that the server is running.",
    Fault.RATE_LIMITED: "{host} is limiting the rate of requests{quote}; wait, or send fewer at once.",
    Fault.OVERLOADED: "{host} is overloaded or failing{quote}; try again later.",
    Fault.TIMEOUT: "{host} did not answer within {timeout_s:g} s; try again, or allow the model more time.",
    Fault.MALFORMED: "{host} sent something that is not a model's reply{quote}; check the address and the provider.",
    Fault.REJECTED: "{host} rejected the request{quote}; check that the model takes these images and settings.",
}

_STATUS_FAULTS = {
    401: Fault.BAD_KEY,
    402: Fault.QUOTA,
    403: Fault.BAD_KEY,
    404: Fault.NOT_FOUND,
    405: Fault.NOT_FOUND,
    408: Fault.TIMEOUT,
    429: Fault.RATE_LIMITED,
}


class StatusError(Exception):
    """An HTTP error that came through no SDK."""

    def __init__(self, status: int, text: str, headers: Mapping[str, str]) -> None:
        super().__init__(text)
        self.body: object = text
        with suppress(ValueError):
            self.body = json.loads(text)
        self.kind = Fault.QUOTA if "insufficient_quota" in text else _fault_of(status)
        self.retry_after = _seconds_to_wait(headers.get("retry-after", ""))


def check(endpoint: Endpoint) -> None:
    """Raise for an endpoint that no call could succeed on."""
    if not _host(endpoint):
        message = "The model has no valid address; give one such as http://localhost:11434/v1."
        raise CallError(Fault.UNREACHABLE, message)
    key = endpoint.key
    if not (key.isascii() and key.isprintable() and key == key.strip()):
        message = "The model's key has a space, line break or other character that cannot be sent; enter it again."
        raise CallError(Fault.BAD_KEY, message)
    if not key and endpoint.provider != Provider.OPENAI_COMPATIBLE:
        raise CallError(Fault.BAD_KEY, f"{_host(endpoint)} needs a key and the model has none; give it one.")


def explain(error: Exception, endpoint: Endpoint) -> CallError:
    said = _provider_words(error)
    if endpoint.key:
        said = said.replace(endpoint.key, "[key]")
    said = textwrap.shorten(said, _QUOTE_LENGTH, placeholder="…").rstrip(".")
    kind = _classify(error) if endpoint.provider == Provider.OPENAI_COMPATIBLE else _classify_from_sdk(error)
    message = _SENTENCES[kind].format(
        host=_host(endpoint),
        model=endpoint.model_id,
        timeout_s=endpoint.timeout_s,
        quote=f" (“{said}”)" if said else "",
    )
    return CallError(kind, message, getattr(error, "retry_after", None))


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


def _provider_words(error: Exception) -> str:
    """The innermost message of the error's body, which each provider nests in its own way."""
    words = getattr(error, "body", None) or str(error)
    while isinstance(words, dict) and (inner := words.get("error") or words.get("message") or words.get("detail")):
        words = inner
    return str(words)

"""Ask a language model one question, from any thread."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evaluations.llm import faults
from evaluations.llm.compatible import Compatible, OpenAIChat, request_body
from evaluations.llm.fields import settings_in
from evaluations.llm.messages import Endpoint, Provider, Reply, RequestSettings, Turn
from evaluations.llm.outlines import outline_of, using_sdks
from evaluations.llm.providers import AZURE

if TYPE_CHECKING:
    from evaluations.llm.sdk import SdkConnection


def ask(endpoint: Endpoint, turns: Sequence[Turn], settings: RequestSettings) -> Reply:
    """Make exactly one request. Anything the model says is a Reply; every failure is a CallError."""
    faults.check(endpoint)
    try:
        return _connection(endpoint).ask(turns, settings)
    except Exception as error:
        # The SDKs raise errors of every type on a strange reply. None is chained, as it may quote the key.
        raise faults.explain(error, endpoint) from None


def settings_to_send(endpoint: Endpoint, settings: RequestSettings) -> dict[str, Any]:
    """The settings that a request would really have. It is built but not sent, and no credentials are looked for."""
    if endpoint.provider == Provider.OPENAI_COMPATIBLE:
        return settings_in(request_body(endpoint, [], settings))
    faults.check(replace(endpoint, key="unused"))
    try:
        return settings_in(outline_of(endpoint, settings).body)
    except Exception as error:
        raise faults.explain(error, endpoint) from None


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.connections: dict[Endpoint, SdkConnection | Compatible] = {}


_thread = _PerThread()


def _connection(endpoint: Endpoint) -> "SdkConnection | Compatible":
    if endpoint not in _thread.connections:
        with using_sdks:
            if endpoint.provider == Provider.OPENAI_COMPATIBLE:
                _thread.connections[endpoint] = Compatible(endpoint)
            elif endpoint.provider in (Provider.OPENAI, *AZURE):
                _thread.connections[endpoint] = OpenAIChat(endpoint)
            else:
                from evaluations.llm.sdk import SdkConnection

                _thread.connections[endpoint] = SdkConnection(endpoint)
    return _thread.connections[endpoint]

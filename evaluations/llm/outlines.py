"""The request that an SDK would make with some settings. It is built but not sent, and needs no credentials."""

import json
import threading
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from evaluations.llm.messages import Endpoint, Outline, RequestSettings

if TYPE_CHECKING:
    from evaluations.llm.sdk import SdkConnection

using_sdks = threading.Lock()
"""Threads that import an SDK at the same moment can see it half loaded."""


def outline_of(endpoint: Endpoint, settings: RequestSettings) -> Outline:
    with using_sdks:
        return _outline(replace(endpoint, key="unused"), json.dumps(vars(settings)))


@lru_cache(maxsize=256)
def _outline(endpoint: Endpoint, settings: str) -> Outline:
    return _connection(endpoint).outline(RequestSettings(**json.loads(settings)))


@lru_cache(maxsize=64)
def _connection(endpoint: Endpoint) -> "SdkConnection":
    from evaluations.llm.sdk import SdkConnection

    return SdkConnection(endpoint, sends=False)

"""A pydantic-ai model for each provider that has an SDK.

Each SDK is told its address and key, so that it takes neither from the environment, and none retries: the caller
counts and paces every call.
"""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from PIL import Image as Pillow

from evaluations.llm.messages import Endpoint, Image, Provider

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model

_ADDRESSES = {
    Provider.OPENAI: "https://api.openai.com/v1",
    Provider.ANTHROPIC: "https://api.anthropic.com",
    Provider.GOOGLE: "https://generativelanguage.googleapis.com",
}

# Anthropic's protocol has no default for this limit.
_ANTHROPIC_MAX_TOKENS = 16384
# Later versions of the protocol take no temperature for any model.
_ANTHROPIC_VERSION = "2023-06-01"
# The most that OpenAI keeps at high detail.
_HIGH_SHORT_SIDE, _HIGH_LONG_SIDE = 768, 2048
_GEMINI_GENERATION = re.compile(r"gemini-(\d+)")


def address(endpoint: Endpoint) -> str:
    return endpoint.base_url.strip().rstrip("/") or _ADDRESSES.get(endpoint.provider, "")


def build_model(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    builders = {
        Provider.OPENAI: _openai,
        Provider.AZURE: _azure,
        Provider.ANTHROPIC: _anthropic,
        Provider.GOOGLE: _google,
    }
    return builders[endpoint.provider](endpoint, http)


def _openai(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(base_url=address(endpoint), api_key=endpoint.key, http_client=http, max_retries=0)
    return OpenAIChatModel(endpoint.model_id, provider=OpenAIProvider(openai_client=client))


def _azure(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    """Through Azure's v1 protocol, which needs no dated version. The model id is the name of a deployment."""
    from openai import AsyncAzureOpenAI, AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.azure import AzureProvider

    # The portal offers several addresses of a resource, which differ only from /openai on.
    url = urlsplit(address(endpoint))
    resource = url._replace(path=f"{url.path}/".partition("/openai/")[0].rstrip("/"), query="").geturl()
    client = AsyncOpenAI(base_url=f"{resource}/openai/v1", api_key=endpoint.key, http_client=http, max_retries=0)
    return OpenAIChatModel(endpoint.model_id, provider=AzureProvider(openai_client=cast(AsyncAzureOpenAI, client)))


def _anthropic(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        base_url=_unversioned(endpoint),
        api_key=endpoint.key,
        http_client=http,
        max_retries=0,
        default_headers={"anthropic-version": _ANTHROPIC_VERSION},
    )
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(endpoint.model_id, provider=provider, settings={"max_tokens": _ANTHROPIC_MAX_TOKENS})


def _google(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(base_url=_unversioned(endpoint), api_key=endpoint.key, http_client=http)
    return GoogleModel(endpoint.model_id, provider=provider)


def _unversioned(endpoint: Endpoint) -> str:
    """Anthropic's and Google's SDKs add the version themselves."""
    return address(endpoint).removesuffix("/v1").removesuffix("/v1beta")


def detail_for_image(endpoint: Endpoint, image: Image) -> dict[str, Any] | None:
    """Ask the provider to look at an image as it was sent. Left to itself, it may silently shrink the image."""
    if endpoint.provider in (Provider.OPENAI, Provider.AZURE):
        # Older models reject "original", which is better than to shrink an image that the lead wanted large.
        return {"detail": "high" if _fits_high_detail(image) else "original"}
    if endpoint.provider == Provider.GOOGLE and _sets_it_by_image(endpoint):
        return {"media_resolution": {"level": "MEDIA_RESOLUTION_ULTRA_HIGH"}}
    return None


def detail_for_request(endpoint: Endpoint) -> dict[str, Any]:
    """The settings of a request that has images."""
    if endpoint.provider == Provider.GOOGLE and not _sets_it_by_image(endpoint):
        return {"google_video_resolution": "MEDIA_RESOLUTION_HIGH"}  # Despite its name, it goes for images too.
    return {}


def detail_as_sent(body: dict[str, Any]) -> list[str]:
    """The detail that a request's body asks for, image by image."""
    asked = (part.get("image_url") or part.get("mediaResolution") or {} for part in _parts(body))
    return [level for each in asked if (level := each.get("detail") or each.get("level"))]


def _parts(body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for message in body.get("messages") or body.get("contents") or []:
        if isinstance(parts := message.get("content") or message.get("parts"), list):
            yield from parts


def _fits_high_detail(image: Image) -> bool:
    with Pillow.open(io.BytesIO(image.data)) as opened:
        return min(opened.size) <= _HIGH_SHORT_SIDE and max(opened.size) <= _HIGH_LONG_SIDE


def _sets_it_by_image(endpoint: Endpoint) -> bool:
    generation = _GEMINI_GENERATION.search(endpoint.model_id)
    return bool(generation and int(generation[1]) >= 3)

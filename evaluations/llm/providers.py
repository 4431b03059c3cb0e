"""A pydantic-ai model for each provider that has an SDK.

Each SDK is told its address and key, so that it takes neither from the environment, and none retries: the caller
counts and paces every call.
"""

from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from evaluations.llm.messages import Endpoint, Provider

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

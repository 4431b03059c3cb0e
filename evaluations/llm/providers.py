"""What differs between providers: the pydantic-ai model of each that has an SDK, reasoning, and images.

Each SDK is told its address and key, so that it takes neither from the environment, and none retries: the caller
counts and paces every call.
"""

import io
import re
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

from PIL import Image as Pillow

from annotations.ecg.pictures import SizeLimit
from evaluations.llm import network
from evaluations.llm.clouds import vertex_place
from evaluations.llm.messages import Endpoint, Image, Provider

if TYPE_CHECKING:
    from google.genai import Client
    from httpx2 import AsyncClient
    from pydantic_ai.models import Model

AZURE = (Provider.AZURE, Provider.AZURE_ENTRA)
# The SDKs insist on a credential. The worker's token takes its place in each request.
_PLACEHOLDER = "unused"

_ADDRESSES = {
    Provider.OPENAI: "https://api.openai.com/v1",
    Provider.ANTHROPIC: "https://api.anthropic.com",
    Provider.GOOGLE: "https://generativelanguage.googleapis.com",
}

# Anthropic's protocol has no default for this limit.
_ANTHROPIC_MAX_TOKENS = 16384
# Room for the longest reasoning, and a reply.
_BEDROCK_MAX_TOKENS = 32000
# Later versions of the protocol take no temperature for any model.
_ANTHROPIC_VERSION = "2023-06-01"
_GEMINI_GENERATION = re.compile(r"gemini-(\d+)")

TILED = SizeLimit(long_side=2048, short_side=768)
"""OpenAI's models that cut an image into tiles."""

# From OpenAI's and Anthropic's guides to vision. They silently shrink a larger image.
_OLDER = (
    # 1,536 patches of 32 by 32 pixels, with room for part-filled patches at the edges.
    (r"gpt-(4\.1|5)-(mini|nano)|o4-mini|gpt-5\.[23](?!\d)", SizeLimit(long_side=2048, pixels=1_480_000)),
    (r"gpt-4|gpt-5(\.1)?(?![.\d])|(?<![a-z\d])o[13](?![a-z\d])", TILED),
    # Before Claude 4.7. A longer number after the 4 is a date.
    (
        r"claude-3|claude-(opus|sonnet|haiku)-4(?![.-]([7-9]|\d\d)(?!\d))",
        SizeLimit(long_side=1568, pixels=1_150_000),
    ),
)


def address(endpoint: Endpoint) -> str:
    return endpoint.base_url.strip().rstrip("/") or _ADDRESSES.get(endpoint.provider, "")


def build_model(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    """Vertex serves Claude in Anthropic's protocol, and Gemini in Google's."""
    if endpoint.provider in (Provider.OPENAI, *AZURE):
        return _openai(endpoint, http)
    return _google(endpoint, http) if _is_gemini(endpoint) else _anthropic(endpoint, http)


def _is_gemini(endpoint: Endpoint) -> bool:
    on_vertex = endpoint.provider == Provider.VERTEX and not endpoint.model_id.startswith("claude")
    return on_vertex or endpoint.provider == Provider.GOOGLE


def _openai(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    """Azure is asked through its v1 protocol, which needs no dated version. Its model id is a deployment's name."""
    from openai import AsyncAzureOpenAI, AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.azure import AzureProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    base_url = address(endpoint)
    if endpoint.provider in AZURE:
        # The portal offers several addresses of a resource, which differ only from /openai on.
        url = urlsplit(base_url)
        resource = f"{url.path}/".partition("/openai/")[0].rstrip("/")
        base_url = url._replace(path=f"{resource}/openai/v1", query="").geturl()
    client = AsyncOpenAI(base_url=base_url, api_key=endpoint.key, http_client=http, max_retries=0)
    provider = AzureProvider if endpoint.provider in AZURE else OpenAIProvider
    return OpenAIChatModel(endpoint.model_id, provider=provider(openai_client=cast(AsyncAzureOpenAI, client)))


def _anthropic(endpoint: Endpoint, http: "AsyncClient") -> "Model":
    from anthropic import AsyncAnthropic, AsyncAnthropicVertex
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client: AsyncAnthropic | AsyncAnthropicVertex
    if endpoint.provider == Provider.VERTEX:
        server, project, location = vertex_place(endpoint)
        client = AsyncAnthropicVertex(
            base_url=f"{server}/v1",
            project_id=project,
            region=location,
            access_token=_PLACEHOLDER,
            http_client=http,
            max_retries=0,
        )
    else:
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

    if endpoint.provider == Provider.GOOGLE:
        client = _google_client(http, _unversioned(endpoint), "v1beta", vertexai=False, api_key=endpoint.key)
        return GoogleModel(endpoint.model_id, provider=GoogleProvider(client=client))

    from google.oauth2.credentials import Credentials
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    server, project, location = vertex_place(endpoint)
    credentials = Credentials(_PLACEHOLDER)  # type: ignore[no-untyped-call]
    client = _google_client(
        http, server, None, vertexai=True, project=project, location=location, credentials=credentials
    )
    return GoogleModel(endpoint.model_id, provider=GoogleCloudProvider(client=client))


def _google_client(http: "AsyncClient", base_url: str | None, version: str | None, **account: Any) -> "Client":
    """Left to itself, each thread's client would load the certificates twice, for connections that it never makes."""
    from google.genai import Client
    from google.genai.types import HttpOptions

    certificates = network.ssl_context()
    options = HttpOptions(
        base_url=base_url,
        api_version=version,
        httpx_async_client=http,
        timeout=round(1000 * http.timeout.read) if http.timeout.read else None,
        client_args={"verify": certificates},
        async_client_args={"ssl": certificates},
    )
    return Client(http_options=options, **account)


def bedrock_model(endpoint: Endpoint, client: Any) -> "Model":
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    provider = BedrockProvider(bedrock_client=client)
    # Given no limit for Claude, pydantic-ai streams the reply, which needs a permission of its own.
    most = cast(dict[str, int], provider.model_profile(endpoint.model_id) or {}).get("anthropic_max_output_tokens")
    if most:
        return BedrockConverseModel(
            endpoint.model_id, provider=provider, settings={"max_tokens": min(most, _BEDROCK_MAX_TOKENS)}
        )
    return BedrockConverseModel(endpoint.model_id, provider=provider)


def _unversioned(endpoint: Endpoint) -> str:
    """Anthropic's and Google's SDKs add the version themselves."""
    return address(endpoint).removesuffix("/v1").removesuffix("/v1beta")


def openai_effort(reasoning: str) -> str:
    return "none" if reasoning == "off" else reasoning


def reasoning_settings(endpoint: Endpoint, reasoning: str) -> dict[str, Any]:
    """pydantic-ai knows what each model calls its effort, but cannot tell the model from an Azure deployment's name."""
    if not reasoning:
        return {}
    if endpoint.provider in AZURE:
        return {"openai_reasoning_effort": openai_effort(reasoning)}
    return {"thinking": reasoning != "off" and reasoning}


def advises_default_temperature(model_id: str) -> bool:
    """Google warns that Gemini 3 and later may loop or reason worse below their default temperature of 1."""
    return _gemini_generation(model_id) >= 3


def detail_for_image(endpoint: Endpoint, image: Image) -> dict[str, Any] | None:
    """Ask the provider to look at an image as it was sent. Left to itself, it may silently shrink the image."""
    if endpoint.provider in (Provider.OPENAI, *AZURE):
        # Older models reject "original", which is better than to shrink an image that the lead wanted large.
        return {"detail": "high" if _fits_high_detail(endpoint, image) else "original"}
    if _is_gemini(endpoint) and _gemini_generation(endpoint.model_id) >= 3:
        return {"media_resolution": {"level": "MEDIA_RESOLUTION_ULTRA_HIGH"}}
    return None


def detail_for_request(endpoint: Endpoint) -> dict[str, Any]:
    """The settings of a request that has images."""
    if _is_gemini(endpoint) and _gemini_generation(endpoint.model_id) < 3:
        return {"google_video_resolution": "MEDIA_RESOLUTION_HIGH"}  # Despite its name, it goes for images too.
    return {}


def _fits_high_detail(endpoint: Endpoint, image: Image) -> bool:
    with Pillow.open(io.BytesIO(image.data)) as opened:
        return (older_limit(endpoint.model_id) or TILED).scale_for(opened.size) == 1


def _gemini_generation(model_id: str) -> int:
    generation = _GEMINI_GENERATION.search(model_id)
    return int(generation[1]) if generation else 0


def older_limit(model_id: str) -> SizeLimit | None:
    """The largest image that an older model looks at whole, whoever serves it. None for a current or unknown one."""
    return next((limit for pattern, limit in _OLDER if re.search(pattern, model_id, re.IGNORECASE)), None)

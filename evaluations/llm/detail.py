"""Asking a provider to look at an image as it was sent. Left to itself, it may shrink the image without a word."""

import io
import re
from collections.abc import Iterator
from typing import Any

from PIL import Image as Pillow

from evaluations.llm.messages import Endpoint, Image, Provider

# The most that OpenAI keeps at high detail.
_HIGH_SHORT_SIDE, _HIGH_LONG_SIDE = 768, 2048
_GEMINI_GENERATION = re.compile(r"gemini-(\d+)")


def for_image(endpoint: Endpoint, image: Image) -> dict[str, Any] | None:
    if endpoint.provider in (Provider.OPENAI, Provider.AZURE):
        # Older models reject "original", which is better than to shrink an image that the lead wanted large.
        return {"detail": "high" if _fits_high_detail(image) else "original"}
    if endpoint.provider == Provider.GOOGLE and _sets_it_by_image(endpoint):
        return {"media_resolution": {"level": "MEDIA_RESOLUTION_ULTRA_HIGH"}}
    return None


def for_request(endpoint: Endpoint) -> dict[str, Any]:
    """The settings of a request that has images."""
    if endpoint.provider == Provider.GOOGLE and not _sets_it_by_image(endpoint):
        return {"google_video_resolution": "MEDIA_RESOLUTION_HIGH"}  # Despite its name, it goes for images too.
    return {}


def as_sent(body: dict[str, Any]) -> list[str]:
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

"""The largest image that each provider takes without shrinking it or turning it away."""

from annotations.ecg.sizing import SizeLimit
from evaluations.llm.messages import Provider
from evaluations.runs.models import Model

# Base64 adds a third. These stay under 5 MB an image and 20 MB a request, the strictest that any provider sets.
_IMAGE_BYTES = 3_500_000
REQUEST_BYTES = 14_000_000

_ANTHROPIC_LONGEST = 8000
_USUAL = SizeLimit(long_side=3072, image_bytes=_IMAGE_BYTES)
_TILED = SizeLimit(long_side=2048, short_side=768, image_bytes=_IMAGE_BYTES)
_BY_PROVIDER: dict[str, SizeLimit] = {
    Provider.OPENAI: _TILED,
    Provider.AZURE: _TILED,
    Provider.ANTHROPIC: SizeLimit(long_side=1568, pixels=1_150_000, image_bytes=_IMAGE_BYTES),
}


def limit_of(model: Model) -> SizeLimit:
    if side := model.max_image_side:
        side = min(side, _ANTHROPIC_LONGEST) if model.provider == Provider.ANTHROPIC else side
        return SizeLimit(long_side=side, image_bytes=_IMAGE_BYTES)
    return _BY_PROVIDER.get(model.provider, _USUAL)

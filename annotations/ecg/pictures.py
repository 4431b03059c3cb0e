"""Pictures as they are stored, with pixels and no metadata, and as they are sent, fitted to what the receiver takes."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from PIL import Image
from pydantic import BaseModel

from annotations.errors import Refusal

PNG = "image/png"
JPEG = "image/jpeg"

_NEARLY_WHITE = 245
_MARGIN = 0.005  # Of the longer side.
_WORTH_CROPPING = 0.97  # Of the area.
_SHRINK = 0.85
_JPEG_QUALITY = 90

Size = tuple[int, int]


@dataclass(frozen=True)
class Picture:
    data: bytes = field(repr=False)
    media_type: str
    width: int
    height: int


@dataclass(frozen=True)
class Box:
    """A rectangle in fractions of a picture's width and height, so that it fits any picture of the same layout."""

    left: float
    top: float
    right: float
    bottom: float

    def __post_init__(self) -> None:
        if not (0 <= self.left < self.right <= 1 and 0 <= self.top < self.bottom <= 1):
            raise Refusal("A box must have an area and lie within the picture; draw it again.")


def encode(image: Image.Image, media_type: str = PNG, quality: int = 95) -> Picture:
    """The image as 8-bit grey or RGB on white, without metadata. Equal pixels give equal bytes."""
    plain = _eight_bit(image)
    plain.info = {}  # Pillow would carry comments and profiles over.
    buffer = io.BytesIO()
    if media_type == JPEG:
        # Full colour resolution keeps a thin red grid sharp.
        plain.save(buffer, "JPEG", quality=quality, subsampling=0)
    else:
        plain.save(buffer, "PNG")
    return Picture(buffer.getvalue(), media_type, plain.width, plain.height)


def mask(picture: Picture, boxes: Iterable[Box]) -> Picture:
    """The picture with every pixel that a box touches made black."""
    width, height = picture.width, picture.height
    areas = [
        (int(box.left * width), int(box.top * height), math.ceil(box.right * width), math.ceil(box.bottom * height))
        for box in boxes
    ]
    if not areas:
        return picture
    image = _eight_bit(Image.open(io.BytesIO(picture.data), formats=("PNG", "JPEG")))
    for area in areas:
        image.paste("black", area)
    return encode(image, picture.media_type)


def _eight_bit(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep greys at 255, and scanners often fill only 12 of their 16 bits.
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        levels -= min(levels.min(), 0)
        brightest = float(levels.max())
        white = (brightest or 1) if image.mode == "F" else 2 ** max(8, int(brightest).bit_length()) - 1
        return Image.fromarray(np.rint(levels * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


class SizeLimit(BaseModel, frozen=True):
    """The most that an image may be. None is no limit."""

    long_side: int | None = None
    short_side: int | None = None
    width: int | None = None
    pixels: int | None = None
    image_bytes: int | None = None

    def scale_for(self, size: Size) -> float:
        """The factor that makes an image of this size fit. Nothing is enlarged."""
        sides = ((self.long_side, max(size)), (self.short_side, min(size)), (self.width, size[0]))
        by_area = math.sqrt(self.pixels / (size[0] * size[1])) if self.pixels else 1
        return min([1, by_area, *(most / side for most, side in sides if most)])

    def takes(self, picture: Picture) -> bool:
        light_enough = self.image_bytes is None or len(picture.data) <= self.image_bytes
        return light_enough and self.scale_for((picture.width, picture.height)) == 1


def crop_margins(image: Image.Image) -> Image.Image:
    """Without its blank white border. An image that has none to speak of is returned itself."""
    marks = image.point(([255] * _NEARLY_WHITE + [0] * (256 - _NEARLY_WHITE)) * len(image.getbands())).getbbox()
    if marks is None:
        return image
    margin = math.ceil(max(image.size) * _MARGIN)
    left, top = max(marks[0] - margin, 0), max(marks[1] - margin, 0)
    right, bottom = min(marks[2] + margin, image.width), min(marks[3] + margin, image.height)
    if (right - left) * (bottom - top) > _WORTH_CROPPING * image.width * image.height:
        return image
    return image.crop((left, top, right, bottom))


def shrink(image: Image.Image, scale: float) -> Image.Image:
    width, height = (max(1, int(side * scale + 1e-6)) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC)


def fit(image: Image.Image, limit: SizeLimit, media_type: str) -> Picture:
    """As large as the limit allows. One with too many bytes becomes a JPEG first, and smaller only after that."""
    scale = limit.scale_for(image.size)
    while True:
        picture = encode(shrink(image, scale), media_type, _JPEG_QUALITY)
        if limit.takes(picture) or picture.width == picture.height == 1:
            return picture
        if media_type == JPEG:
            scale *= _SHRINK
        media_type = JPEG

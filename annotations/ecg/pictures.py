"""Scans, photos and pages in the one form they are stored in: pixels, and nothing else that the file held."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from annotations.errors import Refusal

PNG = "image/png"
JPEG = "image/jpeg"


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

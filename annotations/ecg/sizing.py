"""Fitting an image to what its receiver takes, so that nobody downscales it unseen."""

import math

from PIL import Image
from pydantic import BaseModel

from annotations.ecg.pictures import JPEG, Picture, encode

_NEARLY_WHITE = 245
_MARGIN = 0.005  # Of the longer side.
_WORTH_CROPPING = 0.97  # Of the area.
_SHRINK = 0.85
_JPEG_QUALITY = 90

Size = tuple[int, int]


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

"""A page on its way through the artefacts."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

Field = NDArray[np.float32]
Points = NDArray[np.float64]

_DESK = (112, 104, 96)
_EDGE_PIXELS = 2


class Sheet:
    """Light and movement are gathered and applied once, since each pass takes time and resampling softens the trace."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self._light: Field | None = None
        self._corners: Points | None = None

    @property
    def span(self) -> int:
        """Artefacts are measured in this, so that they look alike at any resolution."""
        return max(self._image.size)

    def plane(self, samples: int) -> tuple[Field, Field]:
        """A row of x and a column of y over the image, in spans, with about this many samples to a span."""
        x, y = (
            np.linspace(0, side / self.span, max(3, round(samples * side / self.span)), dtype=np.float32)
            for side in self._image.size
        )
        return x[None, :], y[:, None]

    def dim(self, light: Field) -> None:
        """Multiply the brightness by a field over a `plane`. Fields that are gathered share one plane."""
        self._light = light if self._light is None else self._light * light

    @property
    def corners(self) -> Points:
        """Where the page's corners lie about its middle, in pixels, clockwise from the top left."""
        return _outline(self._image) - np.divide(self._image.size, 2) if self._corners is None else self._corners

    def move(self, corners: Points) -> None:
        self._corners = corners

    def develop(self) -> Image.Image:
        """The image, with all that was gathered applied."""
        if self._light is not None:
            light = Image.fromarray((self._light.clip(0, 1) * 255).astype(np.uint8))
            light = light.resize(self._image.size, Image.Resampling.BILINEAR)
            self._image = ImageChops.multiply(self._image, light.convert("RGB"))
        if self._corners is not None:
            self._image = _project(self._image, self._corners)
        self._light = self._corners = None
        return self._image

    def replace(self, image: Image.Image) -> None:
        self._image = image


def _outline(image: Image.Image) -> Points:
    return np.array([(0, 0), (image.width, 0), image.size, (0, image.height)], float)


def _project(image: Image.Image, corners: Points) -> Image.Image:
    """The page lying on a desk, in a frame that just holds it: no lead is ever cut off."""
    # A border of desk lets the page's edge be smoothed like any other line.
    framed = Image.new("RGB", (image.width + 2 * _EDGE_PIXELS, image.height + 2 * _EDGE_PIXELS), _DESK)
    framed.paste(image, (_EDGE_PIXELS, _EDGE_PIXELS))
    corners = corners - corners.min(axis=0) + _EDGE_PIXELS
    width, height = (int(side) + _EDGE_PIXELS for side in np.ceil(corners.max(axis=0)))
    sources = _outline(image) + _EDGE_PIXELS
    equations = [
        row
        for (x, y), (u, v) in zip(corners, sources, strict=True)
        for row in ((x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y))
    ]
    mapping = np.linalg.solve(equations, sources.ravel()).tolist()
    return framed.transform(
        (width, height), Image.Transform.PERSPECTIVE, mapping, Image.Resampling.BILINEAR, fillcolor=_DESK
    )

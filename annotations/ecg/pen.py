"""Anti-aliased lines that run from left to right, as a pen recorder draws them.

Pillow's lines are jagged, and drawing them enlarged takes most of a page's time and memory.
"""

import math

import numpy as np
from numpy.typing import NDArray

from annotations.ecg.recording import Samples

_STRIPS_PER_PIXEL = 4
FULL_INK = 255


def stroke(ink: NDArray[np.uint16], x: Samples, y: Samples, width: float) -> None:
    """Add a line through these points, in pixels. `x` never decreases, and the pen lifts where `y` is NaN.

    Each thin upright strip is inked from the highest point in it to the lowest, so no spike is too brief to show.
    """
    known = np.isfinite(y)
    if not known.any():
        return
    x = x * _STRIPS_PER_PIXEL
    first = math.floor(x[0])
    at_edges = np.interp(np.arange(first, math.floor(x[-1]) + 2), x, y)
    strip_of_point = np.floor(x[known]).astype(int) - first
    reach = round((width * _STRIPS_PER_PIXEL - 1) / 2)

    def upper_outline(at_edges: Samples, points: Samples) -> Samples:
        highest = np.nan_to_num(np.minimum(at_edges[:-1], at_edges[1:]), nan=np.inf)
        np.minimum.at(highest, strip_of_point, points)
        outline = np.full(len(highest) + 2 * reach, np.inf)
        for shift in range(2 * reach + 1):
            round_nib = math.sqrt((width / 2) ** 2 - ((shift - reach) / _STRIPS_PER_PIXEL) ** 2)
            part = outline[shift : shift + len(highest)]
            np.minimum(part, highest - round_nib, out=part)
        return outline

    top = upper_outline(at_edges, y[known]).clip(0, ink.shape[0])
    bottom = (-upper_outline(-at_edges, -y[known])).clip(0, ink.shape[0])
    columns = (first - reach + np.arange(len(top))) // _STRIPS_PER_PIXEL
    drawn = (top < bottom) & (columns >= 0) & (columns < ink.shape[1])
    _fill(ink, columns[drawn], top[drawn], bottom[drawn])


def _fill(ink: NDArray[np.uint16], columns: NDArray[np.int_], top: Samples, bottom: Samples) -> None:
    """Darken each pixel by the share of it that the strips cover."""
    first_row = top.astype(int)
    heights = np.ceil(bottom).astype(int) - first_row
    rows = np.arange(heights.sum()) + np.repeat(first_row - (heights.cumsum() - heights), heights)
    cover = np.minimum(rows + 1, bottom.repeat(heights)) - np.maximum(rows, top.repeat(heights))
    amounts = np.rint(cover * FULL_INK / _STRIPS_PER_PIXEL).astype(np.uint16)
    np.add.at(ink.reshape(-1), rows * ink.shape[1] + columns.repeat(heights), amounts)

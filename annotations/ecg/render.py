"""A recording on calibrated ECG paper, as a PNG. Nothing is filtered and nothing is scaled to fit."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from annotations.ecg.layouts import GAIN_MM_PER_MV, LAYOUTS, PAGE_SECONDS, PAPER_SPEED_MM_PER_S, Layout
from annotations.ecg.pictures import Size, SizeLimit
from annotations.ecg.recording import Recording, Samples

USUAL_DPI = 200

_MM_PER_INCH = 25.4
_BOX_MM = 5
_LEFT_MM = 10
_WIDTH_MM = _LEFT_MM + PAGE_SECONDS * PAPER_SPEED_MM_PER_S
_PULSE_X_MM = np.array([1, 2.5, 2.5, 7.5, 7.5, 9])
_PULSE_MV = np.array([0.0, 0, 1, 1, 0, 0])
_TICK_MM = np.array([2.0, 5])
_PEN_MM = 0.25
_NAME_SIZE_MM = 3.6
_NAME_RISE_MM = 6
_NAME_SHIFTS_MM = (0.5, 3, 5.5, 8, 10.5, 13)
_CAPTION_SIZE_MM = 3
_HEADER_MM = 10
_HEADER_SIZE_MM = 4.5
# No heart gives 10 mV. Beyond that the page stops growing, so that an artefact cannot make it enormous.
_MAX_REACH_MM = 100

_INK_LEVELS = 10
_INK = (16, 16, 24)
_PAPER_COLOURS = ((255, 255, 255), (252, 214, 214), (232, 118, 118))  # Blank, 1 mm line, 5 mm line.
_PALETTE = [
    round(paper + (ink - paper) * level / (_INK_LEVELS - 1))
    for colour in _PAPER_COLOURS
    for level in range(_INK_LEVELS)
    for paper, ink in zip(colour, _INK, strict=True)
]

Pixels = NDArray[np.uint8]

_STRIPS_PER_PIXEL = 4
_FULL_INK = 255


@dataclass(frozen=True)
class _Segment:
    """One lead's share of a row, in mm. `x` is from the page's left edge and `rise` from the row's baseline."""

    name: str
    left: float
    baseline: float
    x: Samples
    rise: Samples

    @property
    def y(self) -> Samples:
        return self.baseline - self.rise


def render(recording: Recording, layout: str = "3x4", dpi: int = USUAL_DPI) -> bytes:
    """The first ten seconds at 25 mm/s and 10 mm/mV. The same arguments give the same bytes."""
    return as_png(draw_page(recording, layout, dpi))


def draw_page(
    recording: Recording,
    layout: str = "3x4",
    dpi: int = USUAL_DPI,
    *,
    grid: bool = True,
    header: str = "",
    limit: SizeLimit | None = None,
) -> Image.Image:
    """A page too large for the limit is drawn at a lower resolution, which is sharper than shrinking it afterwards."""
    segments, height_mm = _fit(
        list(_segments(recording, LAYOUTS[layout])), LAYOUTS[layout].row_height_mm, _HEADER_MM if header else 0
    )
    scale = dpi / _MM_PER_INCH
    if limit:
        scale *= limit.scale_for(_size(height_mm, scale))
        while limit.scale_for(_size(height_mm, scale)) < 1:  # Rounding may leave a pixel too many.
            scale -= 0.25 / _WIDTH_MM
    size = _size(height_mm, scale)

    ink = _draw_traces(segments, size, scale)
    _write_names(ink, segments, scale)
    _write_caption(ink, round(recording.seconds, 2), scale)
    paper = _paper(size, scale) if grid else np.zeros(size[::-1], np.uint8)
    if header:
        _write_header(ink, header, scale)
        paper = paper.copy()
        paper[: round(_HEADER_MM * scale)] = 0

    levels = ink.point([round(value / _FULL_INK * (_INK_LEVELS - 1)) for value in range(256)])
    page = Image.fromarray(paper + np.asarray(levels))
    page.putpalette(_PALETTE)
    page.info["dpi"] = (scale * _MM_PER_INCH,) * 2
    return page


def as_png(page: Image.Image) -> bytes:
    png = io.BytesIO()
    page.save(png, "PNG", dpi=page.info["dpi"], compress_level=3)
    return png.getvalue()


def usual_size(layout: str, dpi: int) -> Size:
    """Of a page without tall complexes."""
    return _size((len(LAYOUTS[layout].rows) - 1) * LAYOUTS[layout].row_height_mm + 6 * _BOX_MM, dpi / _MM_PER_INCH)


def _size(height_mm: float, scale: float) -> Size:
    return round(_WIDTH_MM * scale) + 1, round(height_mm * scale) + 1


def _segments(recording: Recording, layout: Layout) -> Iterator[_Segment]:
    for row, names in enumerate(layout.rows):
        seconds = PAGE_SECONDS / len(names)
        for column, name in enumerate(names):
            lead = recording.leads.get(name.removeprefix("-"), np.empty(0))
            first, last = (math.ceil(edge * seconds * recording.rate_hz) for edge in (column, column + 1))
            mv = lead[first:last] * (-1 if name.startswith("-") else 1)
            known = np.isfinite(mv)
            centre = np.median(mv[known]) if known.any() else 0
            yield _Segment(
                name=name if np.isfinite(lead).any() else f"{name} not recorded",
                left=_LEFT_MM + column * seconds * PAPER_SPEED_MM_PER_S,
                baseline=row * layout.row_height_mm,
                x=_LEFT_MM + (first + np.arange(len(mv))) / recording.rate_hz * PAPER_SPEED_MM_PER_S,
                rise=np.where(known, (mv - centre) * GAIN_MM_PER_MV, np.nan),
            )


def _fit(segments: list[_Segment], row_height_mm: int, header_mm: int) -> tuple[list[_Segment], float]:
    """The segments moved onto the page, and its height, which grows by whole boxes for tall complexes."""
    last_baseline = segments[-1].baseline
    y = np.concatenate([segment.y for segment in segments])
    above = max(-np.nanmin(y, initial=0) + 1, GAIN_MM_PER_MV + 1, row_height_mm / 2)
    below = max(np.nanmax(y, initial=0) - last_baseline, _BOX_MM) + _CAPTION_SIZE_MM + 2
    top, bottom = (_BOX_MM * math.ceil(min(reach, _MAX_REACH_MM) / _BOX_MM) for reach in (above, below))
    top += header_mm
    return [replace(segment, baseline=segment.baseline + top) for segment in segments], top + last_baseline + bottom


def _draw_traces(segments: list[_Segment], size: tuple[int, int], scale: float) -> Image.Image:
    ink = np.zeros(size[::-1], np.uint16)

    def stroke(x: Samples, y: Samples) -> None:
        # Half a pixel puts a point in the middle of the pixel that its grid line is drawn in.
        _add_line(ink, x * scale + 0.5, y * scale + 0.5, width=max(1, _PEN_MM * scale))

    for segment in segments:
        if segment.left == _LEFT_MM:
            stroke(_PULSE_X_MM, segment.baseline - GAIN_MM_PER_MV * _PULSE_MV)
        else:
            # The tick is broken at the baseline, where it could be mistaken for a pacing spike.
            for side in (-1, 1):
                stroke(np.full(2, segment.left), segment.baseline + side * _TICK_MM)
        stroke(segment.x, segment.y)
    return Image.fromarray(ink.clip(0, _FULL_INK, out=ink).astype(np.uint8))


def _write_names(ink: Image.Image, segments: list[_Segment], scale: float) -> None:
    """Each name goes above its trace, moved to the right if a complex is in the way."""
    draw = ImageDraw.Draw(ink)
    font = ImageFont.load_default(_NAME_SIZE_MM * scale)
    for segment in segments:
        width = font.getlength(segment.name) + scale
        bottom = (segment.baseline - _NAME_RISE_MM) * scale
        lefts = [(segment.left + shift) * scale for shift in _NAME_SHIFTS_MM]
        patches = [ink.crop((left, bottom - _NAME_SIZE_MM * scale, left + width, bottom)) for left in lefts]
        left = lefts[np.argmin([np.count_nonzero(np.asarray(patch)) for patch in patches])]
        draw.text((left + scale / 2, bottom - scale / 2), segment.name, fill=_FULL_INK, font=font, anchor="ls")


def _write_caption(ink: Image.Image, seconds: float, scale: float) -> None:
    caption = f"{PAPER_SPEED_MM_PER_S} mm/s   {GAIN_MM_PER_MV} mm/mV"
    if seconds > PAGE_SECONDS:
        caption += f"   first {PAGE_SECONDS} s of {seconds:g} s"
    font = ImageFont.load_default(_CAPTION_SIZE_MM * scale)
    ImageDraw.Draw(ink).text((scale, ink.height - scale), caption, fill=_FULL_INK, font=font, anchor="ld")


def _write_header(ink: Image.Image, header: str, scale: float) -> None:
    font = ImageFont.load_default(_HEADER_SIZE_MM * scale)
    place = (_LEFT_MM * scale, _HEADER_MM / 2 * scale)
    ImageDraw.Draw(ink).text(place, header, fill=_FULL_INK, font=font, anchor="lm")


@lru_cache(maxsize=4)
def _paper(size: tuple[int, int], scale: float) -> Pixels:
    """The grid, as palette indices to which a level of ink is added."""

    def rulings(length: int) -> Pixels:
        colours = np.zeros(length, np.uint8)
        for colour, step_mm in enumerate((1, _BOX_MM), start=1):
            at = np.rint(np.arange(0, length / scale, step_mm) * scale).astype(int)
            colours[at[at < length]] = colour * _INK_LEVELS
        return colours

    return np.maximum.outer(rulings(size[1]), rulings(size[0]))


def _add_line(ink: NDArray[np.uint16], x: Samples, y: Samples, width: float) -> None:
    """Add a line through these points, in pixels. `x` never decreases, and the pen lifts where `y` is NaN.

    Each thin upright strip is inked from the highest point in it to the lowest, so no spike is too brief to show.
    Pillow's own lines are jagged, and drawing them enlarged takes most of a page's time and memory.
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
    amounts = np.rint(cover * _FULL_INK / _STRIPS_PER_PIXEL).astype(np.uint16)
    np.add.at(ink.reshape(-1), rows * ink.shape[1] + columns.repeat(heights), amounts)

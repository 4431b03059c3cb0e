"""Points and curves: one large panel with the legend beside it, or a grid of them with the legend below."""

from itertools import accumulate
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from evaluations.results.figures.charts import Panel, Panels, Series
from evaluations.results.figures.drawing.sheet import Sheet, graduate, height
from evaluations.results.figures.drawing.style import GUIDE, MARGIN, MUTED, SMALL, TEXT, line, marker

_LARGE, _TALLEST_SMALL = 250, 170
_LEFT, _BELOW, _GAP, _SAMPLE, _APART = 38, 16, 10, 24, 14


def draw_panels(sheet: Sheet, plot: Panels) -> None:
    if len(plot.panels) == 1:
        [panel] = plot.panels
        top = sheet.y = _draw_titles(sheet, [panel], _LARGE + _LEFT + _GAP)
        bottom = _draw_panel(sheet, panel, MARGIN, _LARGE, _LARGE)
        left = MARGIN + _LEFT + _LARGE + 16
        for series in panel.series:
            top += _draw_entry(sheet, series, left, top, sheet.right - left, series.text)
        sheet.y = max(top, bottom)
        return

    across = 2 if len(plot.panels) in (2, 4) else 3 if len(plot.panels) <= 15 else 4
    pitch = (sheet.right - MARGIN + _GAP / 2) / across
    width = pitch - _LEFT - _GAP
    for first in range(0, len(plot.panels), across):
        row = plot.panels[first : first + across]
        sheet.y = _draw_titles(sheet, row, pitch)
        places = [(panel, MARGIN + n * pitch) for n, panel in enumerate(row)]
        sheet.y = 6 + max(_draw_panel(sheet, *place, width, min(width, _TALLEST_SMALL)) for place in places)
    _draw_legend(sheet, list({series.name: series for panel in plot.panels for series in panel.series}.values()))


def _draw_titles(sheet: Sheet, panels: list[Panel], pitch: float) -> float:
    """Returns where the panels start."""
    titles = [sheet.wrap(panel.title, pitch - _LEFT - 4, TEXT, bold=True) if panel.title else [] for panel in panels]
    bottom = sheet.y + max(map(height, titles))
    for n, lines in enumerate(titles):
        sheet.write(MARGIN + n * pitch + _LEFT, bottom - height(lines) / 2, lines, bold=True)
    return bottom + 2


def _draw_panel(sheet: Sheet, panel: Panel, left: float, width: float, tall: float) -> float:
    """Returns where it ends."""
    axes, size = sheet.axes(left + _LEFT, sheet.y, width, tall), TEXT if width >= _TALLEST_SMALL else SMALL
    for n, (side, axis) in enumerate((("x", panel.x), ("y", panel.y))):
        values = [number for series in panel.series for point in series.points for number in point[n].extent]
        graduate(axes, side, axis, values, 5 if width >= _TALLEST_SMALL else 2)
    if panel.guide:
        axes.axline(*panel.guide, **GUIDE)
    for n, series in enumerate(panel.series):
        _draw_series(axes, series, (n + 0.5) / len(panel.series), 1 if width >= _TALLEST_SMALL else 0.75)
    x_title, y_title = sheet.wrap(panel.x.title, width + _GAP, size), sheet.wrap(panel.y.title, tall + _BELOW, size)
    sheet.write(left + 4, sheet.y + tall / 2, y_title, size, ha="center", rotation=90)
    below = sheet.y + tall + _BELOW
    sheet.write(left + _LEFT + width / 2, below + height(x_title, size) / 2, x_title, size, ha="center")
    return below + height(x_title, size) + 2


def _draw_series(axes: Axes, series: Series, offset: float, scale: float) -> None:
    dots = marker(series.mark)
    dots["markersize"] *= scale
    if series.curve:
        xs, ys = np.array(series.curve).T
        axes.plot(xs, ys, **line(series.mark))
        # Markers tell curves apart without colour. Each curve has them at other places than the rest.
        along = np.array(list(accumulate(np.hypot(np.diff(xs), np.diff(ys)), initial=0)))
        places = (np.arange(3) + offset) / 3 * along[-1]
        axes.plot(np.interp(places, along, xs), np.interp(places, along, ys), **dots)
    joined = line(series.mark) if len(series.points) > 1 else {}
    # Joined points stand at the same few places for every series, where their intervals would hide each other.
    aside = offset_copy(axes.transData, axes.get_figure(root=True), (offset - 0.5) * _APART * scale, units="points")
    placed: dict[str, Any] = {"transform": aside} if joined else {}
    whisker: dict[str, Any] = dict(line(series.mark, dashed=False), linewidth=0.7, alpha=0.7, **placed)
    for x, y in series.points:
        if x.interval:
            axes.plot(x.interval, [y.number] * 2, **whisker)
        if y.interval:
            axes.plot([x.number] * 2, y.interval, **whisker)
    if series.points:
        axes.plot(*np.array([(x.number, y.number) for x, y in series.points]).T, **(dots | joined | placed))


def _draw_legend(sheet: Sheet, entries: list[Series]) -> None:
    room = sheet.right - MARGIN - _LEFT
    widest = _SAMPLE + _GAP + max(sheet.width(series.name, TEXT) for series in entries)
    across = max(2, int(room // ceil(widest)))
    for first in range(0, len(entries), across):
        sheet.y += max(
            _draw_entry(sheet, series, MARGIN + _LEFT + n * room / across, sheet.y, room / across - 4)
            for n, series in enumerate(entries[first : first + across])
        )


def _draw_entry(sheet: Sheet, series: Series, left: float, top: float, width: float, detail: str = "") -> float:
    """Returns its height."""
    name = sheet.wrap(series.name, width - _SAMPLE, TEXT)
    details = sheet.wrap(detail, width - _SAMPLE, SMALL) if detail else []
    middle = top + height([""]) / 2
    if series.curve or len(series.points) > 1:
        sheet.stroke([left, left + _SAMPLE - 6], [middle] * 2, **line(series.mark))
    sheet.stroke([left + _SAMPLE / 2 - 3], [middle], **marker(series.mark))
    sheet.write(left + _SAMPLE, top + height(name) / 2, name)
    sheet.write(left + _SAMPLE, top + height(name) + height(details, SMALL) / 2, details, SMALL, color=MUTED)
    return height(name) + height(details, SMALL) + 3.5

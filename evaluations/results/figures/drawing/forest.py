"""Names on the left, intervals in the middle, and their numbers on the right."""

from itertools import accumulate

from matplotlib.axes import Axes

from evaluations.results.figures.charts import Forest, Row
from evaluations.results.figures.drawing.sheet import Sheet, graduate, height
from evaluations.results.figures.drawing.style import GUIDE, INK, MARGIN, MUTED, SMALL, TEXT, line, marker

_WIDEST_NAME, _NARROWEST_PLOT, _GAP, _INDENT = 120, 120, 10, 7


def draw_forest(sheet: Sheet, plot: Forest) -> None:
    rows = [row for group in plot.groups for row in group.rows]
    indent = MARGIN + _INDENT * any(group.title for group in plot.groups)
    names_width = min(_WIDEST_NAME, max(sheet.width(row.name, TEXT) for row in rows) + 1)
    left = indent + names_width + _GAP
    edges = _column_edges(sheet, plot, rows, left)
    right = edges[0]

    headings = [heading.split("\n") for heading in plot.columns]
    top = sheet.y = sheet.y + max(height(lines, SMALL) for lines in headings) + 3
    for lines, edge in zip(headings, edges[1:], strict=True):
        sheet.write(edge, top - 3 - height(lines, SMALL) / 2, lines, SMALL, color=MUTED, ha="right")
    sheet.stroke([MARGIN, sheet.right], [top, top], color=MUTED, linewidth=0.4)
    sheet.y += 2
    placed = []
    for group in plot.groups:
        if group.title:
            lines = sheet.wrap(group.title, sheet.right - MARGIN, TEXT, bold=True)
            wide = max(sheet.width(text, TEXT, bold=True) for text in lines) + 4
            sheet.box(MARGIN, sheet.y + 2, wide, height(lines) + 2, color="white", zorder=2)
            sheet.write(MARGIN, sheet.y + 3 + height(lines) / 2, lines, bold=True)
            sheet.y += height(lines) + 4
        for row in group.rows:
            name = sheet.wrap(row.name, names_width, TEXT)
            reason = [] if row.value else sheet.wrap(row.text, edges[1] - left - 8, SMALL)
            room = max(height(name), height(reason, SMALL)) + 5
            middle, sheet.y = sheet.y + room / 2, sheet.y + room
            sheet.write(indent, middle, name)
            if reason:
                wide = max(sheet.width(text, SMALL) for text in reason) + 8
                sheet.box(left, middle - room / 2 + 1, wide, room - 2, color="white", zorder=2)
                sheet.write(left + 4, middle, reason, SMALL, color=MUTED)
            for text, edge in zip((row.text if row.value else "", *row.cells), edges[1:], strict=False):
                sheet.write(edge, middle, text, ha="right")
            placed.append((row, middle))

    sheet.y += 2
    _draw_rows(sheet.axes(left, top, right - left, sheet.y - top), plot, placed, (sheet.y, top))
    title = sheet.wrap(plot.axis.title, right - left + 60, TEXT)
    sheet.write((left + right) / 2, sheet.y + 16 + height(title) / 2, title, ha="center")
    sheet.y += 18 + height(title)


def _column_edges(sheet: Sheet, plot: Forest, rows: list[Row], left: float) -> list[float]:
    """The right edge of the plot, and then of each column of text. The sheet widens if they leave it too little."""
    texts = [(row.text if row.value else "", *row.cells) for row in rows]
    widths = []
    for n, heading in enumerate(plot.columns):
        cells = [sheet.width(each[n], TEXT) for each in texts if n < len(each)]
        widths.append(_GAP + max(cells + [sheet.width(text, SMALL) for text in heading.split("\n")]))
    sheet.right = max(sheet.right, left + _NARROWEST_PLOT + sum(widths))
    return list(accumulate(widths, initial=sheet.right - sum(widths)))


def _draw_rows(axes: Axes, plot: Forest, placed: list[tuple[Row, float]], limits: tuple[float, float]) -> None:
    values = [number for row, _ in placed if row.value for number in row.value.extent]
    values += [number for number in (plot.line, *(row.baseline for row, _ in placed)) if number is not None]
    graduate(axes, "x", plot.axis, values)
    axes.set(ylim=limits, yticks=[])
    axes.spines["left"].set_visible(False)
    if plot.line is not None:
        axes.axvline(plot.line, **GUIDE)
    for row, y in placed:
        if row.baseline is not None:
            axes.plot([row.baseline] * 2, [y - 5, y + 5], color=INK, linewidth=0.9, zorder=2.5)
        if row.value:
            if row.value.interval:
                axes.plot(row.value.interval, [y, y], marker="|", markersize=3.5, **line(row.mark, dashed=False))
            axes.plot(row.value.number, y, **marker(row.mark))

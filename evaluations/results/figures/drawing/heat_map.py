"""A table whose cells are shaded, each with its value written in it."""

from matplotlib.colors import LinearSegmentedColormap

from evaluations.results.figures.charts import Axis, HeatMap
from evaluations.results.figures.drawing.sheet import LEADING, Sheet, height, tick_label
from evaluations.results.figures.drawing.style import MARGIN, MUTED, RULE, SHADES, SMALL, TEXT, marker

_WIDEST_NAME, _WIDEST_CELL, _TALLEST_HEADING, _KEY_WIDTH, _KEY_STEPS = 115, 78, 135, 120, 20
_SHADE = LinearSegmentedColormap.from_list("shades", SHADES)
# From here on, white has more contrast with the shade than black has.
_DARK = 0.615


def draw_heat_map(sheet: Sheet, plot: HeatMap) -> None:
    names_width = min(_WIDEST_NAME, max(sheet.width(row.name, TEXT) for row in plot.rows) + 1)
    marked = any(row.mark for row in plot.rows)
    indent = MARGIN + 13 * (marked or bool(plot.row_title))
    left = indent + names_width + 6
    needed = 4 + max(sheet.width(cell.text, TEXT) for row in plot.rows for cell in row.cells)
    width = max(needed, min(_WIDEST_CELL, (sheet.right - left) / len(plot.columns)))
    width = _draw_headings(sheet, plot, left, width)
    sheet.right = max(sheet.right, left + width * len(plot.columns))

    top = sheet.y
    for row in plot.rows:
        name = sheet.wrap(row.name, names_width, TEXT)
        room = max(height(name) + 4, 18)
        middle = sheet.y + room / 2
        sheet.write(indent, middle, name)
        if row.mark:
            sheet.stroke([MARGIN + 4], [middle], **marker(row.mark))
        for n, cell in enumerate(row.cells):
            place = (left + n * width + 0.5, sheet.y + 0.5, width - 1, room - 1)
            if cell.shade is None:
                sheet.box(*place, facecolor="white", edgecolor=RULE, linewidth=0.5)
                ink = MUTED
            else:
                sheet.box(*place, facecolor=_SHADE(cell.shade))
                ink = "white" if cell.shade > _DARK else "black"
            sheet.write(left + (n + 0.5) * width, middle, cell.text, color=ink, ha="center")
        sheet.y += room
    if plot.row_title:
        sheet.write(MARGIN + 3, (top + sheet.y) / 2, plot.row_title, SMALL, color=MUTED, ha="center", rotation=90)
    _draw_key(sheet, plot.key, left)


def _draw_headings(sheet: Sheet, plot: HeatMap, left: float, width: float) -> float:
    """Level if their words fit, or else upright. Returns the width of a column, which upright ones may increase."""
    words = [word for column in plot.columns for word in sheet.words(column)]
    level = [sheet.wrap(column, width - 4, SMALL) for column in plot.columns]
    fits = all(sheet.width(word, SMALL) <= width - 4 for word in words) and max(map(len, level)) <= 4
    headings = level if fits else [sheet.wrap(column, _TALLEST_HEADING, SMALL) for column in plot.columns]
    if fits:
        room = max(height(lines, SMALL) for lines in headings)
    else:
        room = max(sheet.width(text, SMALL) for lines in headings for text in lines)
        width = max(width, max(map(len, headings)) * SMALL * LEADING + 3)
    if plot.column_title:
        sheet.write(left + width * len(headings) / 2, sheet.y + 4, plot.column_title, SMALL, color=MUTED, ha="center")
        sheet.y += 12
    sheet.y += room
    for n, lines in enumerate(headings):
        if fits:
            sheet.write(left + (n + 0.5) * width, sheet.y - height(lines, SMALL) / 2, lines, SMALL, ha="center")
        else:
            sheet.write(left + (n + 0.5) * width, sheet.y, lines, SMALL, rotation=90)
    sheet.y += 3
    return width


def _draw_key(sheet: Sheet, key: Axis, left: float) -> None:
    top, step = sheet.y + 9, _KEY_WIDTH / _KEY_STEPS
    for n in range(_KEY_STEPS):
        # Each reaches under the next, so that no seam shows between them.
        sheet.box(left + n * step, top, _KEY_WIDTH - n * step, 6, facecolor=_SHADE(n / (_KEY_STEPS - 1)))
    low, high = key.span
    for share, align in ((0, "left"), (0.5, "center"), (1, "right")):
        label = tick_label(key, low + share * (high - low))
        sheet.write(left + share * _KEY_WIDTH, top + 12, label, SMALL, color=MUTED, ha=align)
    sheet.write(left + _KEY_WIDTH + 7, top + 3, key.title, SMALL)
    sheet.y = top + 18

"""The one look of all figures. Lengths are in points."""

from typing import Any

from evaluations.results.figures.charts import Mark

WIDTH = 510
"""180 mm, a journal's two columns."""
MARGIN = 8
TEXT, SMALL, TITLE = 7.5, 6.5, 9.5
INK, MUTED, RULE, WARNING = "#1a2429", "#55646c", "#dbe1e4", "#7a4e00"
SHADES = ("#f4f9f9", "#b5dcdc", "#5aaab2", "#0b6470", "#06343b")

# Each has a contrast of 3 to 1 on white. The first six follow Okabe and Ito's hues, for colour-blind readers.
_COLOURS = (
    *("#0072b2", "#d55e00", "#00875f", "#b8558c", "#b57d00", "#3a97cc"),
    *("#332288", "#882255", "#6f7d1c", "#222222", "#8c564b", "#7d858c"),
)
# Each shape with the size at which it looks as heavy as the others.
_MARKERS = (
    *(("o", 5.2), ("s", 4.8), ("^", 5.8), ("D", 4.4), ("v", 5.8), ("P", 6.2)),
    *(("X", 6.2), ("*", 8.0), ("<", 5.8), (">", 5.8), ("p", 5.9), ("d", 5.4)),
)
_FILLS = ("full", "none", "left", "bottom", "right", "top")
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2, 2), (8, 2))

SETTINGS: dict[str, Any] = {
    "text.parse_math": False,
    "text.color": INK,
    "text.hinting": "no_hinting",
    "font.size": TEXT,
    "svg.hashsalt": "ecgreview",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.facecolor": "none",
    "grid.color": RULE,
    "grid.linewidth": 0.4,
    **{
        f"{axis}tick.{name}": value
        for axis in "xy"
        for name, value in (("color", MUTED), ("labelsize", SMALL), ("major.size", 2.5), ("major.width", 0.6))
    },
}
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.7, "dashes": (4, 3), "zorder": 1.5}


def marker(mark: Mark) -> dict[str, Any]:
    """Past twelve models the shapes shift against the colours, so that each pair is still one model's."""
    laps, place = divmod(mark.model, len(_COLOURS))
    shape, size = _MARKERS[(place + laps) % len(_MARKERS)]
    fill = _FILLS[mark.condition % len(_FILLS)]
    return {
        "marker": shape,
        "markersize": size,
        "color": _COLOURS[place],
        "markeredgewidth": 0.8,
        "markerfacecolor": "white" if fill == "none" else _COLOURS[place],
        "markerfacecoloralt": "white",
        "fillstyle": "full" if fill == "none" else fill,
        "linestyle": "none",
        "zorder": 3,
    }


def line(mark: Mark, dashed: bool = True) -> dict[str, Any]:
    dashes = _DASHES[mark.condition % len(_DASHES)] if dashed else ()
    return {"color": _COLOURS[mark.model % len(_COLOURS)], "linewidth": 1.1, "linestyle": (0, dashes)}

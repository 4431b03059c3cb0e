"""A chart's bytes, which are the same whenever the chart is."""

import io
import re
import threading
from html import escape
from typing import Literal

from evaluations.results.figures.charts import Chart

Format = Literal["svg", "png"]
MEDIA_TYPES: dict[Format, str] = {"svg": "image/svg+xml", "png": "image/png"}
_DPI = 300

# Matplotlib's settings and its fonts belong to the whole process.
_drawing = threading.Lock()


def draw(chart: Chart, as_format: Format) -> bytes:
    with _drawing:
        import matplotlib.style

        from evaluations.results.figures.drawing.canvas import SETTINGS
        from evaluations.results.figures.drawing.layout import lay_out

        with matplotlib.style.context(["default", SETTINGS]):
            canvas, image = lay_out(chart), io.BytesIO()
            metadata = {"Date": None, "Creator": None} if as_format == "svg" else {"Software": None}
            canvas.figure.savefig(image, format=as_format, dpi=_DPI, bbox_inches=canvas.bounds, metadata=metadata)
    return _without_styles(image.getvalue().decode(), chart.alt).encode() if as_format == "svg" else image.getvalue()


def _without_styles(svg: str, title: str) -> str:
    """The content security policy forbids styles, but allows the attributes that mean the same."""

    def attributes(style: re.Match[str]) -> str:
        return "".join(f' {name}="{value}"' for name, value in re.findall(r"([\w-]+): *([^;]+)", style[1]))

    svg = re.sub(r"(?s)<!--.*?-->\s*|<style.*?</style>|<metadata>.*?</metadata>|<!DOCTYPE.*?>\s*", "", svg)
    svg = re.sub(r' style="([^"]*)"', attributes, svg)
    name = escape("".join(character if character.isprintable() else " " for character in title))
    return re.sub(r"<svg([^>]*)>", lambda tag: f'<svg{tag[1]} stroke-linejoin="round"><title>{name}</title>', svg)

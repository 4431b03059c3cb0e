"""A page that is filled from the top down, in points from its top left corner."""

from collections.abc import Sequence
from math import ceil, floor, log10
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator
from matplotlib.transforms import Affine2D, Bbox

from evaluations.results.figures.charts import Axis
from evaluations.results.figures.drawing.lettering import Lettering
from evaluations.results.figures.drawing.style import INK, MARGIN, TEXT, WIDTH

LEADING = 1.25
_POINTS = 72


class Sheet(Lettering):
    """Texts are measured and given room before anything is placed, so none can overlap."""

    def __init__(self) -> None:
        super().__init__()
        # The figure is one inch square and everything hangs below it. `bounds` is the part that is saved.
        self.figure = Figure(figsize=(1, 1))
        self.points = Affine2D().scale(1 / _POINTS, -1 / _POINTS) + self.figure.transFigure
        self.right: float = WIDTH - MARGIN
        self.y: float = MARGIN
        """How far down it is filled."""

    @property
    def bounds(self) -> Bbox:
        return Bbox([[0, -ceil(self.y + MARGIN) / _POINTS], [ceil(self.right + MARGIN) / _POINTS, 0]])

    def write(
        self, x: float, y: float, lines: str | Sequence[str], size: float = TEXT, bold: bool = False, **style: Any
    ) -> None:
        """The lines are centred on `y`, or on `x` if they are turned upright."""
        lines = [self.legible(lines)] if isinstance(lines, str) else lines
        style.setdefault("color", INK)
        style.update(rotation_mode="anchor", transform=self.points)
        for n, text in enumerate(lines):
            # From the middle to the baseline, which keeps texts level whatever their letters.
            down = size * (LEADING * (n - (len(lines) - 1) / 2) + 0.35)
            place = (x + down, y) if style.get("rotation") == 90 else (x, y + down)
            self.figure.text(*place, text, fontproperties=self.font(text, size, bold), **style)

    def paragraph(self, text: str, size: float, bold: bool = False, spare: float = 0, **style: Any) -> None:
        lines = self.wrap(text, self.right - MARGIN - spare, size, bold)
        self.write(MARGIN, self.y + height(lines, size) / 2, lines, size, bold, **style)
        self.y += height(lines, size) + 2

    def stroke(self, xs: Sequence[float], ys: Sequence[float], **style: Any) -> None:
        self.figure.add_artist(Line2D(xs, ys, transform=self.points, **style))

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        style = {"linewidth": 0, "zorder": -1} | style
        self.figure.add_artist(Rectangle((x, y), width, height, transform=self.points, **style))

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        return self.figure.add_axes((x / _POINTS, -(y + height) / _POINTS, width / _POINTS, height / _POINTS))


def height(lines: Sequence[str], size: float = TEXT) -> float:
    return len(lines) * size * LEADING


def graduate(axes: Axes, side: str, axis: Axis, values: Sequence[float], most_ticks: int = 5) -> None:
    """Give the side "x" or "y" its limits, ticks and grid."""
    low, high = min((*axis.span, *values), default=0), max((*axis.span, *values), default=1)
    if axis.log:
        low, high = low / 1.5, high * 1.5
        steps = (1, 2, 5) if high / low < 40 and most_ticks > 2 else (1,)
        ticks = [step * 10.0**power for power in range(floor(log10(low)), ceil(log10(high))) for step in steps]
    else:
        if high - low < 1e-9:
            low, high = (low - abs(low) / 2, high + abs(high) / 2) if low else (0, 1)
        low, high = low - (high - low) * 0.035, high + (high - low) * 0.035
        ticks = list(MaxNLocator(most_ticks + 1, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    axes.set(**{f"{side}scale": "log" if axis.log else "linear", f"{side}lim": (low, high)})
    ruler = axes.xaxis if side == "x" else axes.yaxis
    ruler.set_major_locator(FixedLocator([tick for tick in ticks if low <= tick <= high]))
    ruler.set_minor_locator(NullLocator())
    ruler.set_major_formatter(FuncFormatter(lambda value, _: tick_label(axis, value)))
    ruler.grid(True)


def tick_label(axis: Axis, value: float) -> str:
    number = f"{value * (100 if axis.unit == 'percent' else 1):z,.6f}".rstrip("0").rstrip(".").replace("-", "−")
    return {"percent": f"{number}%", "dollars": f"${number}"}.get(axis.unit, number)

"""All that a figure shows, as plain aggregates. Snapshots store these, so a new field needs a default."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

_MOST_DESCRIBED = 12


class _Plain(BaseModel):
    model_config = ConfigDict(frozen=True)


class Mark(_Plain):
    model: int
    """Its place in the study, which chooses the colour and the marker."""
    condition: int = 0
    """Chooses how the marker is filled and the line dashed."""


class Value(_Plain):
    number: float
    interval: tuple[float, float] | None = None

    @property
    def extent(self) -> tuple[float, ...]:
        return (self.number, *(self.interval or ()))


class Axis(_Plain):
    title: str
    span: tuple[float, ...] = ()
    """What it shows at least. It grows to hold every value."""
    unit: Literal["", "percent", "dollars"] = ""
    log: bool = False


class ForestRow(_Plain):
    name: str
    mark: Mark
    value: Value | None
    text: str
    """The value in writing, or why there is none."""
    cells: tuple[str, ...] = ()
    baseline: float | None = None


class Group(_Plain):
    title: str
    rows: list[ForestRow]


class Forest(_Plain):
    """A row for each estimate, with its interval drawn and written out."""

    kind: Literal["forest"] = "forest"
    axis: Axis
    columns: tuple[str, ...]
    """The headings of each row's text and then of its cells."""
    groups: list[Group]
    line: float | None = None
    notes: list[str] = []

    def describe(self) -> list[str]:
        return [
            f"{group.title}{', ' * bool(group.title)}{row.name}: {row.text}"
            for group in self.groups
            for row in group.rows
        ]


class HeatCell(_Plain):
    text: str
    shade: float | None
    """From 0 to 1. None where there is no value."""


class GridRow(_Plain):
    name: str
    cells: list[HeatCell]
    mark: Mark | None = None


class HeatMap(_Plain):
    kind: Literal["heat_map"] = "heat_map"
    columns: list[str]
    rows: list[GridRow]
    key: Axis
    """What the shades stand for, over its span."""
    column_title: str = ""
    row_title: str = ""
    notes: list[str] = []

    def describe(self) -> list[str]:
        return [f"{row.name}: {self.columns[0]} {row.cells[0].text}" for row in self.rows]


class Series(_Plain):
    name: str
    mark: Mark
    points: list[tuple[Value, Value]] = []
    """Markers with their intervals, joined if there are several."""
    curve: list[tuple[float, float]] = []
    text: str = ""
    """Its values in writing."""


class Panel(_Plain):
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    guide: tuple[tuple[float, float], tuple[float, float]] | None = None
    """Two points on a dashed line."""


class Panels(_Plain):
    """Points and curves on two axes, with one legend."""

    kind: Literal["panels"] = "panels"
    panels: list[Panel]
    notes: list[str] = []

    def describe(self) -> list[str]:
        return [
            f"{panel.title}{', ' * bool(panel.title)}{series.name}: {series.text}"
            for panel in self.panels
            for series in panel.series
        ]


Plot = Forest | HeatMap | Panels


class Chart(_Plain):
    title: str
    subtitle: str
    caption: str
    plot: Plot
    warnings: list[str] = []
    """Such as "Simulated": what nobody who sees the figure may miss."""

    @property
    def alt(self) -> str:
        return alt_text(self.title, self.subtitle, self.plot.describe())


def alt_text(title: str, subtitle: str, values: list[str]) -> str:
    shown = [value.rstrip(".") for value in values[:_MOST_DESCRIBED]]
    shown += [f"and {len(values) - len(shown)} more"] * (len(values) > len(shown))
    return " ".join(f"{part}." for part in (title, subtitle, "; ".join(shown)) if part)

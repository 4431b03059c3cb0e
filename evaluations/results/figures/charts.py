"""All that a figure shows, as plain aggregates. Snapshots store these, so a new field needs a default."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict

_MOST_DESCRIBED = 12
Row = dict[str, str | float | None]
"""A line of the table behind a figure."""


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


def _limits(name: str, value: Value | None) -> Row:
    low, high = value.interval if value and value.interval else (None, None)
    return {name: value.number if value else None, f"{name}_low": low, f"{name}_high": high}


class Axis(_Plain):
    title: str
    span: tuple[float, ...] = ()
    """What it shows at least. It grows to hold every value."""
    unit: Literal["", "percent", "dollars"] = ""
    log: bool = False
    whole: bool = False
    """Whether its ticks are whole numbers, from the start of its span."""


class ForestRow(_Plain):
    name: str
    mark: Mark
    value: Value | None
    text: str
    """The value in writing, or why there is none."""
    cells: tuple[str, ...] = ()
    baseline: float | None = None


class RowGroup(_Plain):
    title: str
    rows: list[ForestRow]


class Forest(_Plain):
    """A row for each estimate, with its interval drawn and written out."""

    kind: Literal["forest"] = "forest"
    axis: Axis
    columns: tuple[str, ...]
    """The headings of each row's text and then of its cells."""
    groups: list[RowGroup]
    line: float | None = None
    notes: list[str] = []

    def describe(self) -> list[str]:
        return [_in_words(group.title, row) for group in self.groups for row in group.rows]

    def table(self) -> list[Row]:
        headings = [heading.replace("-\n", "-").replace("\n", " ") for heading in self.columns[1:]]
        return [
            {"group": group.title, "name": row.name, "measure": self.axis.title}
            | _limits("value", row.value)
            | {"baseline": row.baseline}
            | dict(zip(headings, map(_unwritten, row.cells), strict=False))
            | {"note": "" if row.value else row.text}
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

    def table(self) -> list[Row]:
        return [
            {"row": row.name, "column": column, "value": _unwritten(cell.text)}
            for row in self.rows
            for column, cell in zip(self.columns, row.cells, strict=True)
        ]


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
        return [_in_words(panel.title, series) for panel in self.panels for series in panel.series]

    def table(self) -> list[Row]:
        return [
            {"panel": panel.title, "name": series.name, "x_measure": panel.x.title, "y_measure": panel.y.title}
            | _limits("x", x)
            | _limits("y", y)
            for panel in self.panels
            for series in panel.series
            for x, y in (*series.points, *((Value(number=x), Value(number=y)) for x, y in series.curve))
        ]


class Dot(_Plain):
    name: str
    mark: Mark
    number: float


class StripRow(_Plain):
    name: str
    text: str
    """The value in writing."""
    value: Value | None = None
    mark: Mark | None = None
    """None for a summary of its dots."""
    dots: list[Dot] = []
    baseline: float | None = None
    counts: dict[str, int] = {}
    """Further columns for the table."""


class Strip(_Plain):
    title: str
    axis: Axis
    rows: list[StripRow]
    interval: str = "95% CI"
    """What the values' intervals are."""
    bars: bool = False
    heading: str = ""
    """Of the values in writing, where there is no title to explain them."""


class Strips(_Plain):
    """Panels side by side, which all have the same rows."""

    kind: Literal["strips"] = "strips"
    panels: list[Strip]
    notes: list[str] = []

    def describe(self) -> list[str]:
        return [_in_words(panel.title, row) for panel in self.panels for row in panel.rows]

    def table(self) -> list[Row]:
        rows: list[Row] = []
        for panel in self.panels:
            for row in panel.rows:
                place: Row = {"panel": panel.title, "name": row.name, "model": "", "measure": panel.axis.title}
                interval = panel.interval if row.value and row.value.interval else ""
                others: Row = {"interval": interval, "baseline": row.baseline, **row.counts}
                rows.append(place | _limits("value", row.value) | others | {"note": "" if row.value else row.text})
                rows += [place | {"model": dot.name, "value": dot.number} for dot in row.dots]
        return rows


class FlowCount(_Plain):
    number: int
    of: str
    is_part: bool = False
    """Whether it is a part of the count above it."""

    def __str__(self) -> str:
        return f"{self.number:,} {self.of}"


class FlowStep(_Plain):
    title: str
    tallies: list[FlowCount]
    losses: list[FlowCount] = []
    """What leaves the flow on the way to this step."""


class Diagram(_Plain):
    """Boxes from the top down, joined by arrows."""

    kind: Literal["diagram"] = "diagram"
    steps: list[FlowStep]
    notes: list[str] = []

    def describe(self) -> list[str]:
        return [f"{step.title}: {', '.join(map(str, step.tallies))}" for step in self.steps]

    def table(self) -> list[Row]:
        return [
            {"step": title, "count": tally.number, "of": tally.of}
            for step in self.steps
            for title, tallies in ((f"Left out before: {step.title}", step.losses), (step.title, step.tallies))
            for tally in tallies
        ]


Plot = Forest | HeatMap | Panels | Strips | Diagram


class Chart(_Plain):
    title: str
    subtitle: str
    caption: str
    plot: Plot
    warnings: list[str] = []
    """Such as "Simulated": what nobody who sees the figure may miss."""
    name: str = ""
    """Its name in the catalogue."""
    main: bool = False
    """Whether it belongs in a paper's body. The others are supplementary."""

    @property
    def alt(self) -> str:
        return alt_text(self.title, self.subtitle, self.plot.describe())


def _in_words(title: str, row: ForestRow | Series | StripRow) -> str:
    return f"{title}{', ' * bool(title)}{row.name}: {row.text}"


def _unwritten(text: str) -> str | float:
    """A number without its separators of thousands, or else the text."""
    if not re.fullmatch(r"[−-]?\d[\d,]*(\.\d+)?", text):
        return text
    plain = text.replace(",", "").replace("−", "-")
    return float(plain) if "." in plain else int(plain)


def alt_text(title: str, subtitle: str, values: list[str]) -> str:
    shown = [value.rstrip(".") for value in values[:_MOST_DESCRIBED]]
    shown += [f"and {len(values) - len(shown)} more"] * (len(values) > len(shown))
    return " ".join(f"{part}." for part in (title, subtitle, "; ".join(shown)) if part)

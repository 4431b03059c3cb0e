"""The filters under which results are computed, and their form in a URL."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any, Self
from urllib.parse import urlencode

from django.utils.datastructures import MultiValueDict

from annotations.errors import Refusal
from annotations.studies.definitions import spell_out
from evaluations.stats.intervals import Intervals


@dataclass(frozen=True, order=True)
class Subgroup:
    """The cases whose metadata have this value under this key. A blank value is the cases that have none."""

    key: str
    value: str = ""
    band: tuple[float, ...] = ()
    """In place of a value: the numbers from the first up to, but not including, the second."""

    @classmethod
    def parse(cls, parameter: str, text: str) -> Self:
        kind, _, key = parameter.partition(".")
        if kind == "where":
            return cls(key, text)
        low, dots, high = text.partition("..")
        limits = (as_number(low) if low else -inf, as_number(high) if high else inf)
        if not dots or limits[0] is None or limits[1] is None or limits[0] >= limits[1] or not (low or high):
            raise Refusal(f"“{text}” is not a band of {key}. Write one as 40..60, ..40 or 60..")
        return cls(key, band=(limits[0], limits[1]))

    @property
    def parameter(self) -> tuple[str, str]:
        if self.band:
            return f"band.{self.key}", "..".join(written(limit) if isfinite(limit) else "" for limit in self.band)
        return f"where.{self.key}", self.value

    @property
    def title(self) -> str:
        if not self.band:
            return self.value or "not recorded"
        low, high = self.band
        if low == -inf:
            return f"under {written(high)}"
        return f"{written(low)} and over" if high == inf else f"{written(low)} to under {written(high)}"

    def __str__(self) -> str:
        return f"{spell_out(self.key)}: {self.title}"

    def admits(self, metadata: Mapping[str, Any]) -> bool:
        values = values_of(metadata.get(self.key))
        if not self.band:
            return self.value in values
        return any(number is not None and self.band[0] <= number < self.band[1] for number in map(as_number, values))


@dataclass(frozen=True)
class Scope:
    subgroups: tuple[Subgroup, ...] = ()
    """A case must be in all of them."""
    blind: bool = False
    """Leaves out grades that were not blind, and references made where a read was not."""
    intervals: Intervals = Intervals.CLUSTERED

    @classmethod
    def from_query(cls, query: "MultiValueDict[str, str]") -> Self:
        """From `where.sex=F&band.age=40..60&blind=1&intervals=pooled`. Other parameters are passed over."""
        intervals = query.get("intervals") or Intervals.CLUSTERED.value
        if intervals not in list(Intervals):
            raise Refusal(f"Intervals are clustered or pooled, not “{intervals}”.")
        subgroups = {
            Subgroup.parse(name, text)
            for name, texts in query.lists()
            if name.startswith(("where.", "band."))
            for text in texts
        }
        return cls(tuple(sorted(subgroups)), query.get("blind", "") not in ("", "0"), Intervals(intervals))

    @property
    def parameters(self) -> list[tuple[str, str]]:
        pairs = [subgroup.parameter for subgroup in self.subgroups] + [("blind", "1")] * self.blind
        return pairs + [("intervals", self.intervals.value)] * (self.intervals != Intervals.CLUSTERED)

    @property
    def query(self) -> str:
        return urlencode(self.parameters)

    def within(self, subgroup: Subgroup) -> "Scope":
        """With this subgroup in place of any other of its key."""
        others = [other for other in self.subgroups if other.key != subgroup.key]
        return Scope(tuple(sorted([*others, subgroup])), self.blind, self.intervals)

    def admits(self, metadata: Mapping[str, Any]) -> bool:
        return all(subgroup.admits(metadata) for subgroup in self.subgroups)


EVERYTHING = Scope()


def values_of(entry: Any) -> list[str]:
    """A list, as of tags, has several. An absent entry has the blank one."""
    return [written(value) for value in (entry if isinstance(entry, list) else [entry]) if value is not None] or [""]


def written(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None

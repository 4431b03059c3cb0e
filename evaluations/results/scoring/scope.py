"""The filters under which results are computed, their form in a URL, and the subgroups that a study offers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import floor, inf, isfinite, log10
from typing import Any, Self
from urllib.parse import urlencode

import numpy as np
from django.utils.datastructures import MultiValueDict

from annotations.errors import Refusal
from annotations.studies.definitions import spell_out
from annotations.studies.models import Study
from evaluations.results.scoring import cache
from evaluations.results.scoring.revisions import current_revision
from evaluations.stats.intervals import TOO_FEW_PATIENTS, Intervals

_MOST_VALUES = 30
_MOST_NUMBERS_UNBANDED = 10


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


_Subgroups = dict[str, cache.Pairs[Subgroup, int]]


def subgroups_of(study: Study) -> _Subgroups:
    """By key, each subgroup with its number of included cases.

    A key with many numbers is cut near its quartiles. One with many other values keeps the commonest that recur.
    """
    revision = current_revision(study)
    key = f"subgroups:{revision.shared}"
    found: _Subgroups | None = cache.load(revision, key, _Subgroups)
    if found is None or not revision.tasks:  # Without a task there is no revision to raise.
        cache.save(revision, key, _Subgroups, found := _subgroups(study))
    return found


def _subgroups(study: Study) -> _Subgroups:
    cases = list(study.cases.filter(exclusion="").values_list("metadata", flat=True))
    found = {}
    for key in sorted({key for metadata in cases for key in metadata}):
        counts = Counter(value for metadata in cases for value in set(values_of(metadata.get(key))))
        unrecorded = counts.pop("", 0)
        if groups := _divide(key, counts):
            found[key] = groups | ({Subgroup(key): unrecorded} if unrecorded else {})
    return {key: groups for key, groups in found.items() if len(groups) > 1 or len(cases) not in groups.values()}


def _divide(key: str, counts: Counter[str]) -> dict[Subgroup, int]:
    numbers = {value: number for value in counts if (number := as_number(value)) is not None}
    if len(numbers) > _MOST_NUMBERS_UNBANDED:
        each = np.repeat(list(numbers.values()), [counts[value] for value in numbers])
        bands = pairwise([-inf, *_cuts(np.quantile(each, (0.25, 0.5, 0.75)).tolist(), float(np.ptp(each))), inf])
        sizes = {Subgroup(key, band=band): int(((band[0] <= each) & (each < band[1])).sum()) for band in bands}
        words = Counter({value: n for value, n in counts.items() if value not in numbers})
        return {band: n for band, n in sizes.items() if n} | _divide(key, words)
    shown = sorted(counts, key=lambda value: (-counts[value], value))
    if len(shown) > _MOST_VALUES:
        shown = [value for value in shown[:_MOST_VALUES] if counts[value] > 1]
    return {Subgroup(key, value): counts[value] for value in sorted(shown, key=lambda v: (numbers.get(v, inf), v))}


def _cuts(quartiles: list[float], span: float) -> list[float]:
    """Rounded, so that ages are cut at 50, 60 and 70."""
    digits = -floor(log10((quartiles[2] - quartiles[0]) / 2 or span or 1))
    return sorted({round(quartile, digits) for quartile in quartiles})


def in_small_groups(study: Study, scope: Scope, sizes: Mapping[Subgroup, int] | None = None) -> list[int]:
    """The cases of a scope that has too few, and of such parts of it.

    `sizes` are the subgroups that are shown side by side, each with its number of cases in the whole study.
    """
    parts = [scope.within(group) for group, size in (sizes or {}).items() if scope.subgroups or size < TOO_FEW_PATIENTS]
    if not (narrowed := [each for each in (scope, *parts) if each.subgroups]):
        return []
    cases = list(study.cases.filter(exclusion="").values_list("pk", "metadata"))
    groups = ([pk for pk, metadata in cases if each.admits(metadata)] for each in narrowed)
    return [pk for group in groups if len(group) < TOO_FEW_PATIENTS for pk in group]

"""The ways in which a study's cases can be divided by their metadata."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from math import floor, inf, log10

import numpy as np

from annotations.studies.models import Study
from evaluations.results.scoring import cache
from evaluations.results.scoring.revisions import current_revision
from evaluations.results.scoring.scope import Scope, Subgroup, as_number, values_of
from evaluations.stats.intervals import TOO_FEW_PATIENTS

_Subgroups = dict[str, cache.Pairs[Subgroup, int]]
_MOST_VALUES = 30
_MOST_NUMBERS_UNBANDED = 10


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

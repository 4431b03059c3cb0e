"""Which replies a figure rests on, and what became of the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evaluations.results.scoring.evidence import OUTSTANDING, Entrant, Replies, Status
from evaluations.stats.samples import Bools, Ints

_STATUSES = list(Status)


@dataclass(frozen=True)
class Counts:
    patients: int
    cases: int
    items: int
    responses: int
    """These four count what entered the value."""
    statuses: dict[Status, int]
    """These count all of the model's replies, whether they entered it or not."""

    @property
    def outstanding(self) -> int:
        return sum(self.statuses[status] for status in OUTSTANDING)


@dataclass(frozen=True)
class Coverage:
    """One model's replies to one task. Every array has a row for each."""

    run: int
    patient: Ints
    case: Ints
    item: Ints
    status: Ints
    used: Bools

    @classmethod
    def of(cls, replies: Replies, entrant: Entrant) -> Self:
        rows = replies.rows_of[entrant]
        unknown = np.zeros(len(rows), np.intp), np.zeros(len(rows), bool)
        return cls(replies.runs[entrant], replies.patient[rows], replies.case[rows], replies.item[rows], *unknown)


def across_fields(parts: Sequence[Coverage]) -> Coverage:
    status, used = np.max([part.status for part in parts], axis=0), np.any([part.used for part in parts], axis=0)
    return replace(parts[0], status=status, used=used)


def count(tasks: Sequence[Coverage]) -> Counts:
    patients = distinct(*(part.patient[part.used] for part in tasks))
    cases = distinct(*(part.case[part.used] for part in tasks))
    items = distinct(*(part.item[part.used] for part in tasks))
    statuses = _tally([part.status for part in tasks], len(_STATUSES))
    responses = sum(int(np.count_nonzero(part.used)) for part in tasks)
    return Counts(patients, cases, items, responses, dict(zip(_STATUSES, statuses.tolist(), strict=True)))


def distinct(*numbers: Ints) -> int:
    return int(np.count_nonzero(_tally(numbers)))


def _tally(numbers: Sequence[Ints], length: int = 0) -> Ints:
    return np.bincount(np.concatenate([np.empty(0, np.intp), *numbers]), minlength=length)

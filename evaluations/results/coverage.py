"""Which replies a figure rests on, and what became of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evaluations.results.evidence import OUTSTANDING, Entrant, Replies, Status
from evaluations.stats.samples import Bools, Ints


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
    """One model's replies to one task."""

    replies: Replies
    entrant: Entrant
    status: Ints
    used: Bools

    @cached_property
    def rows(self) -> Ints:
        return self.replies.rows_of[self.entrant][self.used]


def across_fields(parts: Sequence[Coverage]) -> Coverage:
    status, used = np.max([part.status for part in parts], axis=0), np.any([part.used for part in parts], axis=0)
    return Coverage(parts[0].replies, parts[0].entrant, status, used)


def count(tasks: Sequence[Coverage]) -> Counts:
    patients = distinct(*(part.replies.patient[part.rows] for part in tasks))
    cases = distinct(*(part.replies.case[part.rows] for part in tasks))
    items = distinct(*(part.replies.item[part.rows] for part in tasks))
    statuses = _tally([part.status for part in tasks], len(Status))
    responses = sum(int(part.used.sum()) for part in tasks)
    return Counts(patients, cases, items, responses, dict(zip(Status, statuses.tolist(), strict=True)))


def distinct(*numbers: Ints) -> int:
    return int(np.count_nonzero(_tally(numbers)))


def _tally(numbers: Sequence[Ints], length: int = 0) -> Ints:
    return np.bincount(np.concatenate([np.empty(0, np.intp), *numbers]), minlength=length)

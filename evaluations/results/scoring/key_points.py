"""How often each key point is missed. Points of one task with the same wording count as one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from annotations.reads.models import KeyPoint
from annotations.tables.names import fold
from evaluations.grading.models import Grade
from evaluations.results.scoring.evidence import Entrant, Evidence
from evaluations.results.scoring.grades import CONTRADICTED, COVERED, Grades, text_grades
from evaluations.results.scoring.measures import Source
from evaluations.stats.samples import Bools, Floats, Ints


class Tally(NamedTuple):
    """By wording, and then by model."""

    wordings: Ints
    graded: Floats
    faults: Floats
    contradicted: Floats


@dataclass(frozen=True)
class Outcomes:
    """A row for each key point of each graded text. It holds ids, and no clinical text."""

    entrants: list[Entrant]
    ids: Ints
    """Columns: the lowest id of the points with its wording, the model's place, the response, the case, the task."""
    flags: Bools
    """Columns: critical, negative."""
    shares: Floats
    """Columns: the shares of graders who found it missed (or, if negative, claimed), and contradicted."""

    @property
    def wording(self) -> Ints:
        return self.ids[:, 0]

    @property
    def entrant(self) -> Ints:
        return self.ids[:, 1]

    @property
    def response(self) -> Ints:
        return self.ids[:, 2]

    @property
    def case(self) -> Ints:
        return self.ids[:, 3]

    @property
    def task(self) -> Ints:
        return self.ids[:, 4]

    def __getitem__(self, rows: Bools | Ints) -> Self:
        return replace(self, ids=self.ids[rows], flags=self.flags[rows], shares=self.shares[rows])

    def worst_first(self) -> Tally:
        """The wordings with any fault, by the number of faults, then by their share, then the critical first."""
        wordings, place = np.unique(self.wording, return_inverse=True)
        shape, cell = (len(wordings), len(self.entrants)), place * len(self.entrants) + self.entrant
        graded, faults, contradicted = (
            np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)
            for weights in (None, *self.shares.T)
        )
        total = faults.sum(axis=1).round(3)
        order = np.lexsort((~np.isin(wordings, self.wording[self.flags[:, 0]]), graded.sum(axis=1), -total))
        order = order[total[order] > 0]
        return Tally(wordings[order], graded[order], faults[order], contradicted[order])


def outcomes(evidence: Evidence, source: Source) -> Outcomes:
    """By the judge's grades, or by people's with a senior's overriding."""
    entrants = sorted({entrant for replies in evidence.tasks for entrant in replies.runs})
    first: dict[tuple[int, bool, str], int] = {}
    written = KeyPoint.objects.filter(field__task__study=evidence.study).order_by("pk")
    wording = {
        pk: first.setdefault((field, negative, fold(text).rstrip(".。")), pk)
        for pk, field, negative, text in written.values_list("pk", "field", "negative", "text")
    }
    parts = [part for grades in text_grades(evidence) for part in _outcomes(grades, source, wording, entrants)]
    ids = np.vstack([np.empty((0, 5), np.intp), *(part.ids for part in parts)])
    # Held narrow, because a large study has a million rows and the store of results is small.
    return Outcomes(
        entrants,
        ids.astype(np.min_scalar_type(ids.max(initial=0))),
        np.vstack([np.empty((0, 2), bool), *(part.flags for part in parts)]),
        np.vstack([np.empty((0, 2)), *(part.shares for part in parts)], dtype=np.float32),
    )


def _outcomes(grades: Grades, source: Source, wording: dict[int, int], entrants: list[Entrant]) -> Iterator[Outcomes]:
    counted = grades.of_source(Grade.Source(source.value))
    if source == Source.HUMAN:
        settled = grades.of_source(Grade.Source.ADJUDICATED)
        counted = settled | counted & ~grades.rows_with(settled)[grades.row]
    counted &= grades.counting[grades.row]
    grade, point, code = (column[counted[grades.verdicts[0]]] for column in grades.verdicts)
    if not len(grade):
        return
    flags = np.array([(point.critical, point.negative) for point in grades.points], bool)
    negative = flags[point, 1]
    cells, cell = np.unique(grades.row[grade] * len(flags) + point, return_inverse=True)
    faults = (code == COVERED) == negative, (code == CONTRADICTED) & ~negative
    shares = np.column_stack([np.bincount(cell, each) / np.bincount(cell) for each in faults])
    row, point = np.divmod(cells, len(flags))
    place, task = {entrant: n for n, entrant in enumerate(entrants)}, grades.replies.task.pk
    replies = np.array([(place[r.entrant], r.pk or 0, r.question.case_pk, task) for r in grades.replies.rows], np.intp)
    wordings = np.array([wording.get(point.pk, point.pk) for point in grades.points], np.intp)
    yield Outcomes(entrants, np.column_stack([wordings[point], replies[row]]), flags[point], shares)

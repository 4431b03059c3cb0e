"""The grades of one text field as arrays, and what each of them earns its response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import nan

import numpy as np
from numpy.typing import NDArray

from annotations.studies.models import Field
from evaluations.grading.models import Grade, Verdict
from evaluations.results.scoring.evidence import Evidence, Grading, Replies, Status
from evaluations.results.scoring.questions import Point, Question
from evaluations.stats.samples import Bools, Floats, Ints, ratio, sum_by

CODES = {value: code for code, value in enumerate(Verdict.Value.values)}
COVERED, MISSED, CONTRADICTED = (CODES[value] for value in ("covered", "missed", "contradicted"))


class Earned(IntEnum):
    """The columns of what a response earns. NaN is what its grade or reference gives no ground for."""

    RECALL = 0
    RUBRIC_SCORE = 1
    CRITICAL_MISS = 2
    CONTRADICTION = 3
    QUALITY = 4
    HARM = 5


@dataclass(frozen=True)
class Grades:
    """Arrays have a row for each grade, in the order of the replies, unless they say otherwise."""

    replies: Replies
    field: Field

    @cached_property
    def gradings(self) -> list[Grading]:
        return [grading for of_reply in self._by_reply for grading in of_reply]

    @cached_property
    def row(self) -> Ints:
        """The reply that each is of."""
        return np.repeat(np.arange(len(self._by_reply)), list(map(len, self._by_reply)))

    @cached_property
    def blind(self) -> Bools:
        return np.array([grading.blind for grading in self.gradings], bool)

    def of_source(self, source: Grade.Source) -> Bools:
        return np.asarray(self._sources == source.value)

    @cached_property
    def independent(self) -> Bools:
        """People's own blind grades, before any adjudication."""
        return self.blind & self.of_source(Grade.Source.HUMAN)

    @cached_property
    def counting(self) -> Bools:
        """For each reply, whether it is a text that is chosen for grading and has a reference."""
        return np.asarray(self.status == Status.ANSWERED)

    @cached_property
    def status(self) -> Ints:
        """For each reply. Non-answers leave with the texts of their repeat, or they alone would stand for it."""
        referenced = np.array([question.has_reference(self.field) for question in self._questions], bool)
        chosen = np.array([reply.chosen for reply in self.replies.rows], bool)
        status = np.where(chosen, self.replies.statuses(self.field), Status.NOT_CHOSEN)
        return np.where(referenced[self._place], status, Status.NO_REFERENCE)

    @cached_property
    def points(self) -> list[Point]:
        """All items' key points, item by item."""
        return [point for of_item in self._points for point in of_item]

    @cached_property
    def verdicts(self) -> tuple[Ints, Ints, Ints]:
        """For each verdict, grade by grade: its grade, its place in `points`, and its code."""
        places = self._place[self.row]
        ids = [[point.pk for point in of_item] for of_item in self._points]
        codes = [
            CODES[grading.verdicts[pk]]
            for grading, place in zip(self.gradings, places.tolist(), strict=True)
            for pk in ids[place]
        ]
        return *self._points_at(places), np.array(codes, np.intp)

    @cached_property
    def values(self) -> Floats:
        """With a column for each of `Earned`. Quality is the mean of the marks, each as a percentage of its top."""
        criteria = self.replies.task.rubric.criteria
        marks = [[g.marks.get(criterion.slug, nan) for g in self.gradings] for criterion in criteria]
        quality = (100 * np.array(marks, float).T / [criterion.maximum for criterion in criteria]).mean(axis=1)
        harm = np.array([grading.harm for grading in self.gradings], float)
        return np.column_stack([self._of_points(*self.verdicts, len(harm)), quality, harm])

    @cached_property
    def of_silence(self) -> Floats:
        """What each reply would earn if it covered nothing. Nobody has assessed the harm of a non-answer."""
        items = len(self._points)
        item, point = self._points_at(np.arange(items))
        of_points = self._of_points(item, point, np.full(len(item), MISSED), items)
        return np.column_stack([of_points, np.zeros(items), np.full(items, nan)])[self._place]

    def earned(self, *kinds: Bools) -> Floats:
        """For each reply, the mean of the grades of the first kind that gives it a value."""
        earned = np.full((len(self.replies.rows), len(Earned)), nan)
        for kind in kinds:
            values = self.values[kind]
            sums = (
                sum_by(self.row[kind], cells, len(earned)) for cells in (np.nan_to_num(values), 1.0 - np.isnan(values))
            )
            earned = np.where(np.isnan(earned), ratio(*sums), earned)
        return earned

    def rows_with(self, kind: Bools) -> Bools:
        """For each reply, whether it has a grade of this kind."""
        return np.bincount(self.row[kind], minlength=len(self.replies.rows)) > 0

    def first_of_twins(self, rows: Sequence[int]) -> list[int]:
        """Identical replies shared a column, so their grades are one judgement and not several that agree."""
        first: dict[object, int] = {}
        for row in rows:
            sheets = frozenset(g.sheet for g in self._by_reply[row] if g.blind and g.source == Grade.Source.HUMAN)
            text = self.replies.rows[row].values.get(self.field.slug)
            first.setdefault(row if None in sheets or not sheets else (sheets, text), row)
        return list(first.values())

    @cached_property
    def _by_reply(self) -> list[list[Grading]]:
        field = self.field.pk
        return [[grading for grading in reply.gradings if grading.field == field] for reply in self.replies.rows]

    @cached_property
    def _sources(self) -> NDArray[np.str_]:
        return np.array([grading.source for grading in self.gradings], str)

    @cached_property
    def _place(self) -> Ints:
        """Each reply's item, numbered from 0."""
        return np.unique(self.replies.item, return_inverse=True)[1]

    @cached_property
    def _questions(self) -> list[Question]:
        return [self.replies.rows[row].question for row in np.unique(self.replies.item, return_index=True)[1].tolist()]

    @cached_property
    def _points(self) -> list[list[Point]]:
        return [question.points_of(self.field) for question in self._questions]

    def _points_at(self, places: Ints) -> tuple[Ints, Ints]:
        """For each key point of each of these items: the item's position here, and the point's in `points`."""
        sizes = np.array([len(of_item) for of_item in self._points], np.intp)
        owner = np.repeat(np.arange(len(places)), sizes[places])
        shift = np.cumsum(sizes)[places] - np.cumsum(sizes[places])
        return owner, np.arange(len(owner)) + shift[owner]

    def _of_points(self, owner: Ints, point: Ints, code: Ints, owners: int) -> Floats:
        attributes = np.array([(p.weight, p.critical, p.negative) for p in self.points], float).reshape(-1, 3)
        weight, critical, negative = attributes[point].T
        met, wanted = code == COVERED, 1 - negative

        def share(part: Floats, whole: Floats) -> Floats:
            return ratio(*(np.bincount(owner, cells, owners).astype(float) for cells in (part, whole)))

        return np.column_stack(
            [
                share(100 * met * wanted, wanted),
                share(100 * met * weight * (wanted - negative), weight * wanted),
                np.ceil(share(~met * wanted * critical, wanted * critical)),
                np.ceil(share((code == CONTRADICTED) * wanted + met * negative, wanted + negative)),
            ]
        )


def text_grades(evidence: Evidence, task: str = "") -> Iterator[Grades]:
    """Of each text field of the task with this slug, or with none of every task."""
    for replies in evidence.tasks:
        if task in ("", replies.task.slug):
            yield from (Grades(replies, field) for field in replies.task.field_list if field.is_text)

"""Storing grades that were given elsewhere."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from annotations.cases.changes import Change, items_changed
from annotations.studies.models import Field, Member, Study
from annotations.tables.cells import trim
from evaluations.grading.differences import compare_graders
from evaluations.grading.grades import Assessment, assessment_of
from evaluations.grading.models import Grade, Verdict
from evaluations.runs.models import Response

_Slot = tuple[int, int, int | None, str]
"""A grade's response, field, grader and source. One grade stands in each."""


class GradeWriter:
    """Use it inside one transaction that holds the responses' cases: `add` each grade, then `write`."""

    def __init__(self, study: Study, responses: Collection[Response]) -> None:
        self._study = study
        standing = Grade.objects.standing().filter(response__in=responses, judge_run=None).prefetch_related("verdicts")
        self._standing = {_slot(grade): grade for grade in standing}
        self._unsaved: dict[_Slot, tuple[Grade, Assessment]] = {}

    def add(
        self, response: Response, field: Field, grader: Member, given: Assessment, source: str, blind: bool | None
    ) -> bool:
        """Supersede the grader's standing grade, keeping what `given` leaves out. False if it says all this already."""
        slot = response.pk, field.pk, grader.pk, source
        if slot in self._unsaved:
            self.write()
        present = self._standing.get(slot)
        if blind is None:
            blind = present.blind if present else True
        if present:
            before = as_exported(present)
            given = _over(before, given)
            if (given, blind) == (before, present.blind):
                return False
        grade = Grade(
            response=response,
            field=field,
            grader=grader,
            source=source,
            marks=given.marks,
            harm=given.harm,
            severity=given.severity,
            tags=list(given.tags),
            rank=given.rank,
            comment=given.comment,
            blind=blind,
        )
        self._unsaved[slot] = grade, given
        return True

    def write(self) -> None:
        replaced = [self._standing[slot].pk for slot in self._unsaved if slot in self._standing]
        Grade.objects.filter(pk__in=replaced).update(superseded=True)
        grades = Grade.objects.bulk_create(grade for grade, _ in self._unsaved.values())
        Verdict.objects.bulk_create(
            Verdict(grade_id=grade.pk, key_point_id=key_point, value=value, quote=given.quotes.get(key_point, ""))
            for grade, given in self._unsaved.values()
            for key_point, value in given.verdicts.items()
        )
        self._standing |= {_slot(grade): grade for grade in grades}
        self._unsaved.clear()
        graders = Counter(slot[:2] for slot in self._standing if slot[3] == Grade.Source.HUMAN)
        for grade in grades:
            if grade.source == Grade.Source.HUMAN and graders.pop((grade.response_id, grade.field_id), 0) > 1:
                compare_graders([grade.response_id], grade.field)
        if grades:
            items_changed(self._study, {grade.response.item_id for grade in grades}, Change.GRADES)


def _slot(grade: Grade) -> _Slot:
    return grade.response_id, grade.field_id, grade.grader_id, grade.source


def _over(before: Assessment, given: Assessment) -> Assessment:
    """What `given` says, and for the rest what was said before. A quote goes with the verdict that it supported."""
    harm = before.harm if given.harm is None else given.harm
    upheld = {point for point, value in before.verdicts.items() if given.verdicts.get(point, value) == value}
    return Assessment(
        before.verdicts | given.verdicts,
        before.marks | given.marks,
        harm,
        given.comment or before.comment,
        {point: quote for point, quote in before.quotes.items() if point in upheld} | given.quotes,
        (given.severity or before.severity) if harm else "",
        given.tags or before.tags,
        given.rank or before.rank,
    )


def as_exported(grade: Grade) -> Assessment:
    """A table holds texts trimmed."""
    made = assessment_of(grade)
    return replace(
        made, comment=trim(made.comment), quotes={point: trim(quote) for point, quote in made.quotes.items()}
    )

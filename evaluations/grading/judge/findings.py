"""What one call to a judge found, laid out for its page."""

from dataclasses import dataclass
from typing import NamedTuple

from annotations.reads.models import KeyPoint
from annotations.studies.definitions import Criterion
from evaluations.grading.grades import Assessment, assessment_of
from evaluations.grading.models import Grade, Verdict
from evaluations.grading.models.judging import Hearing


class Line(NamedTuple):
    point: KeyPoint
    verdict: str
    good: bool
    quote: str


@dataclass(frozen=True)
class Findings:
    assessment: Assessment
    lines: list[Line]
    marks: list[tuple[Criterion, float | None]]


def findings_of(hearing: Hearing) -> Findings | None:
    grades = Grade.objects.filter(judge_run=hearing.call.run_id, response=hearing.response_id, field=hearing.field_id)
    if hearing.findings:
        # JSON has made text of the key points' ids.
        by_point = {
            name: {int(point): said for point, said in hearing.findings[name].items()}
            for name in ("verdicts", "quotes")
        }
        found = Assessment(**hearing.findings | by_point)
    elif grade := grades.order_by("pk").first():
        found = assessment_of(grade)
    else:
        return None
    lines = []
    for point in KeyPoint.objects.filter(pk__in=found.verdicts).order_by("pk"):
        verdict = Verdict.Value(found.verdicts[point.pk])
        covered = verdict == Verdict.Value.COVERED
        word = ("Claimed" if covered else "Not claimed") if point.negative else verdict.label
        lines.append(Line(point, word, covered != point.negative, found.quotes.get(point.pk, "")))
    criteria = hearing.response.item.task.rubric.criteria
    return Findings(found, lines, [(criterion, found.marks.get(criterion.slug)) for criterion in criteria])

"""The grading benchmark's study, with grades that vary and a read of every item.

`python -m benchmarks.results_study ITEMS` fills a scratch home. With `grade` in place of a number, it adds a grade.
"""

import sys
from random import Random

from benchmarks import grading_study
from benchmarks.reading_study import EMAIL
from ecgreview.installation import prepare


def fill(size: int) -> None:
    from django.db import transaction
    from django.db.models import F

    from annotations.cases.models import Item
    from annotations.reads.models import Read
    from annotations.studies.models import Member
    from evaluations.grading.models import Grade, Verdict

    grading_study.fill(size)
    random, lead = Random(0), Member.objects.get(user__email=EMAIL)
    with transaction.atomic():
        Member.objects.filter(pk=lead.pk).update(is_lead=True, is_reader=True)
        for remainder in range(97):
            grades = Grade.objects.alias(remainder=F("pk") % 97).filter(remainder=remainder)
            grades.update(marks={"holistic": random.randint(20, 95)}, harm=random.random() < 0.1)
        Verdict.objects.alias(remainder=F("pk") * F("pk") % 101).filter(remainder__lt=40).update(value="missed")
        said = {"report": "Atrial fibrillation with a fast ventricular rate."}
        Read.objects.bulk_create(
            Read(item=item, reader=lead, state="submitted", values=said, points=[{"field": "report", "text": "AF"}])
            for item in Item.objects.all()
        )


def grade() -> None:
    from annotations.cases.changes import Change, items_changed
    from annotations.studies.models import Member
    from evaluations.grading.grades import Assessment, new_grade, store_grades
    from evaluations.grading.models import Verdict
    from evaluations.runs.models import Response

    response = Response.objects.filter(grades=None).earliest("pk")
    verdicts = dict.fromkeys(response.item.key_points.values_list("pk", flat=True), Verdict.Value.COVERED)
    field, grader = response.item.task.field_list[0], Member.objects.get(user__email=EMAIL)
    store_grades([new_grade(response.pk, field, grader, Assessment(verdicts, {"holistic": 80}, False))])
    items_changed(grader.study, [response.item], Change.GRADES)


if __name__ == "__main__":
    prepare()
    grade() if sys.argv[1] == "grade" else fill(int(sys.argv[1]))

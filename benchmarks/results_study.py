"""A simulated study of one task with the long cases' replies and key points. Half is graded, and all of it read.

`python -m benchmarks.results_study ITEMS` fills a scratch home. With `grade N` in place of the number, it adds N
grades, one a second, and prints the time of each.
"""

import sys
import time
from random import Random
from typing import TYPE_CHECKING

from benchmarks.long_cases import long_case
from benchmarks.reading_study import EMAIL, PASSWORD
from ecgreview.installation import prepare

if TYPE_CHECKING:
    from annotations.cases.models import Item
    from annotations.studies.models import Member
    from evaluations.runs.models import Run

MODELS = 7
_ITEMS_AT_ONCE = 1000
_random = Random(0)


def fill(size: int) -> None:
    from django.db import transaction

    from annotations.accounts.users import create_account
    from annotations.cases.models import Case, Item
    from annotations.studies.design import create_study
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role
    from annotations.studies.templates import load_template
    from evaluations.runs.models import Model, Run

    study = create_study("bench", load_template("ecg-report"), None)
    lead = add_member(study, create_account("Lead", EMAIL, PASSWORD), [Role.LEAD, Role.READER], None)
    grader = add_member(study, create_account("Grader", "grader@example.org", None), [Role.GRADER], None)
    task = study.tasks.get(slug="report")
    with transaction.atomic():
        models = [Model.objects.create(name=f"model-{n}") for n in range(MODELS)]
        runs = [study.runs.create(model=model, state=Run.State.FINISHED) for model in models]
        for run in runs:
            run.run_tasks.create(task=task, prompt=task.prompt)
        cases = Case.objects.bulk_create(Case(study=study, key=str(n), metadata={"age": 60}) for n in range(size))
        items = Item.objects.bulk_create(Item(case=case, task=task) for case in cases)
        for start in range(0, size, _ITEMS_AT_ONCE):
            _fill_items(items[start : start + _ITEMS_AT_ONCE], runs, lead, grader)


def _fill_items(items: list["Item"], runs: list["Run"], reader: "Member", grader: "Member") -> None:
    from annotations.reads.models import KeyPoint, ListedPoint, Read, Reference
    from evaluations.grading.models import Grade, Sheet
    from evaluations.runs.models import Response

    [field], reads, references, points, replies = items[0].task.field_list, [], {}, {}, {}
    for item in items:
        case = long_case(item.pk)
        answer = {field.slug: case.answer}
        written = [{"field": field.slug, **vars(point)} for point in case.key_points]
        reads.append(Read(item=item, reader=reader, state="submitted", values=answer, points=written))
        references[item] = Reference(item=item, version=1, source="imported", values=answer)
        points[item] = [KeyPoint(item=item, field=field, **vars(point)) for point in case.key_points]
        replies[item] = [
            Response(run=run, item=item, status="answered", text=reply.text, values={field.slug: reply.text})
            for run, reply in zip(runs, case.replies, strict=True)
        ]
    Read.objects.bulk_create(reads)
    Reference.objects.bulk_create(references.values())
    KeyPoint.objects.bulk_create(point for own in points.values() for point in own)
    ListedPoint.objects.bulk_create(
        ListedPoint(reference_id=references[item].pk, key_point_id=point.pk, position=n)
        for item in items
        for n, point in enumerate(points[item])
    )
    Response.objects.bulk_create(response for own in replies.values() for response in own)

    sheets, grades, verdicts = [], [], []
    for item in items[::2]:
        shown = {"reference": references[item], "columns": [[response.pk] for response in replies[item]]}
        sheets.append(sheet := Sheet(member=grader, item=item, field=field, state="submitted", **shown))
        for response, reply in zip(replies[item], long_case(item.pk).replies, strict=True):
            marks = {"holistic": min(max(reply.holistic + _random.randint(-10, 10), 0), 100)}
            grades.append(
                Grade(response=response, field=field, grader=grader, sheet=sheet, marks=marks, harm=reply.harm)
            )
            values = [value if _random.random() < 0.85 else "missed" for value in reply.verdicts]
            verdicts.append(zip(points[item], values, reply.quotes, strict=True))
    Sheet.objects.bulk_create(sheets)
    Grade.objects.bulk_create(grades)
    _add_verdicts([(g.pk, point.pk, *said) for g, own in zip(grades, verdicts, strict=True) for point, *said in own])


def _add_verdicts(rows: list[tuple[int | str, ...]]) -> None:
    """Each row is a grade's id, a key point's id, a verdict and its quote. Model instances would take minutes."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO grading_verdict (grade_id, key_point_id, value, quote) VALUES (%s, %s, %s, %s)", rows
        )


def grade(count: int) -> None:
    from django.db import transaction

    from annotations.cases.changes import Change, items_changed
    from annotations.studies.models import Member
    from evaluations.grading.models import Grade
    from evaluations.runs.models import Response

    grader = Member.objects.get(name="Grader")
    ungraded = list(Response.objects.filter(grades=None).order_by("pk")[:count])
    start = time.time()
    for n, response in enumerate(ungraded):
        time.sleep(max(start + n - time.time(), 0))
        item = response.item
        with transaction.atomic():
            given = Grade.objects.create(
                response=response, field=item.task.field_list[0], grader=grader, marks={"holistic": 80}
            )
            _add_verdicts([(given.pk, point.pk, "covered", "") for point in item.key_points.all()])
            items_changed(grader.study, [item], Change.GRADES)
        print(time.time(), flush=True)


if __name__ == "__main__":
    prepare()
    grade(int(sys.argv[2])) if sys.argv[1] == "grade" else fill(int(sys.argv[1]))

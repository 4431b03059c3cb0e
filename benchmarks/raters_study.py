"""The grading benchmark's study with simulated raters: `python -m benchmarks.raters_study ITEMS`.

People have graded and ranked half of the items, and a fifth of those twice. A lenient judge has graded them all. Two
readers have read every case.
"""

import sys
from collections import defaultdict
from random import Random

from benchmarks import grading_study
from benchmarks.reading_study import EMAIL
from ecgreview.installation import prepare

_random = Random(0)


def fill(size: int) -> None:
    from django.db import transaction

    from annotations.studies.models import Member

    grading_study.fill(size)
    with transaction.atomic():
        Member.objects.filter(user__email=EMAIL).update(is_lead=True, is_grader=False)
        _grade()
        _read()


def _grade() -> None:
    from annotations.accounts.users import create_account
    from annotations.reads.models import KeyPoint
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role
    from evaluations.grading.judge.judges import import_judge
    from evaluations.grading.models import Grade, Sheet, Verdict
    from evaluations.runs.models import Response

    Verdict.objects.all().delete()
    Grade.objects.all().delete()
    sheets = {sheet.item_id: sheet for sheet in Sheet.objects.select_related("member", "field")}
    any_sheet = next(iter(sheets.values()))
    second, judge = (
        add_member(any_sheet.member.study, create_account(name, f"{name}@example.org", None), [Role.GRADER], None)
        for name in ("Second", "judge")
    )
    import_judge(judge, None, None)
    points = defaultdict(list)
    for pk, item in KeyPoint.objects.values_list("pk", "item"):
        points[item].append(pk)
    grades, verdicts = [], []
    for response in Response.objects.only("item", "run"):
        skill = _random.gauss(0.35 + 0.05 * response.run_id, 0.15)
        met = {pk: _random.random() < skill + 0.05 * (pk % 6) for pk in points[response.item_id]}
        sheet = sheets.get(response.item_id)
        people = [sheet.member, *[second] * (response.item_id % 5 == 0)] if sheet else []
        for grader in (judge, *people):
            lenient = grader == judge
            mark = min(max(round(_random.gauss(100 * skill + 10 * lenient, 7)), 0), 100)
            grade = Grade(response=response, field=any_sheet.field, grader=grader, marks={"holistic": mark}, harm=False)
            if lenient:
                grade.source = Grade.Source.JUDGE
            else:
                grade.sheet, grade.rank = sheet, 7 - mark // 15
            grades.append(grade)
            verdicts.append({pk: _random.random() < (0.97 if ok else 0.03 + 0.1 * lenient) for pk, ok in met.items()})
    Verdict.objects.bulk_create(
        Verdict(grade_id=grade.pk, key_point_id=point, value="covered" if covered else "missed")
        for grade, given in zip(Grade.objects.bulk_create(grades), verdicts, strict=True)
        for point, covered in given.items()
    )


def _read() -> None:
    from django.utils import timezone

    from annotations.cases.models import Item
    from annotations.reads.models import Read, Reference
    from annotations.studies.models import Task

    def answer(rate: int, irregular: bool) -> dict[str, object]:
        return {"heart_rate": rate, "rhythm": "irregular" if irregular else "regular"}

    task = Task.objects.get(slug="read")
    items = Item.objects.bulk_create(Item(case=case, task=task) for case in task.study.cases.all())
    truths = {item: (_random.randint(45, 140), _random.random() < 0.2) for item in items}
    Read.objects.bulk_create(
        Read(
            item=item,
            reader=reader,
            state="submitted",
            submitted_at=timezone.now(),
            values=answer(round(_random.gauss(rate, 3)), irregular != (_random.random() < 0.04)),
        )
        for reader in task.study.members.order_by("pk")[:2]
        for item, (rate, irregular) in truths.items()
    )
    Reference.objects.bulk_create(
        Reference(item=item, version=1, source="adjudicated", values=answer(*truth)) for item, truth in truths.items()
    )


if __name__ == "__main__":
    prepare()
    fill(int(sys.argv[1]))

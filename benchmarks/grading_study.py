"""Fills a scratch home with a large, partly graded study: `python -m benchmarks.grading_study ITEMS`."""

import sys

from benchmarks.reading_study import EMAIL, PASSWORD
from ecgreview.installation import prepare

MODELS = 7

_HEARTS = 61


def fill(size: int) -> None:
    """Every item has a long reply from each model. Two graders have done a quarter of them each.

    A tenth are to be graded twice.
    """
    from django.db import transaction

    from annotations.accounts.users import create_account
    from annotations.studies.design import create_study
    from annotations.studies.membership import add_member
    from annotations.studies.models import Role, Study
    from annotations.studies.templates import load_template
    from benchmarks import filling

    study = create_study("bench", load_template("ecg-report"), None)
    graders = [
        add_member(study, create_account(name, email, PASSWORD), [Role.GRADER], None)
        for name, email in (("Grader", EMAIL), ("Other", "other@example.org"))
    ]
    Study.objects.update(double_grade_share=0.1)
    with transaction.atomic():
        items = filling.add_cases(study, size, [study.tasks.get(slug="report")])
        in_order = sorted(items, key=lambda case: case.random_order)
        filling.add_signals(in_order, _HEARTS)
        reports = [items[case][0] for case in in_order]
        filling.add_grades(graders, filling.add_reports(reports), filling.add_replies(reports, MODELS))


if __name__ == "__main__":
    prepare()
    fill(int(sys.argv[1]))

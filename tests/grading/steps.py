"""Grading through the product's own steps."""

from annotations.cases.changes import tasks_changed
from evaluations.grading.grades import Assessment
from evaluations.grading.sheets import next_sheet, submit_grades
from tests import factories


def report_item(study, key="case-1", *points, **columns):
    """An item with a reference, by default of two key points."""
    item = factories.item(factories.case(study, key, **columns), "report")
    factories.reference(item, *(points or ("AF", "Fast")), report="Fast AF.")
    return item


def submit(sheet, *verdicts, holistic=80, **rest):
    """Give every column the same grade. Without verdicts, every key point is covered."""
    points = [point.pk for point in sheet.key_points]
    given = dict(zip(points, verdicts or ["covered"] * len(points), strict=True))
    return submit_grades(sheet, [Assessment(given, {"holistic": holistic}, **rest)] * len(sheet.columns))


def grade_next(grader, *verdicts, **rest):
    sheet = next_sheet(grader)
    submit(sheet, *verdicts, **rest)
    return sheet


def set_settings(study, **settings):
    """The members of `factories` share this object, so they see the change."""
    for name, value in settings.items():
        setattr(study, name, value)
    study.save()
    tasks_changed(study)

"""Catching up with replies and references that have arrived since, which the apps below never announce."""

from datetime import UTC, datetime

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotations.cases.models import Item
from annotations.reads.models import Reference
from annotations.reads.references import lock
from evaluations.grading.backlog import Backlog
from evaluations.grading.models import Grade
from evaluations.grading.reader_reports import mark_favoured
from evaluations.grading.shortlist import OVERLAP
from evaluations.grading.twins import share_grades
from evaluations.runs.models import Response


class Sweep:
    """The first call looks at everything, and later ones at what is new."""

    def __init__(self) -> None:
        self._since = datetime.fromtimestamp(0, UTC)

    def __call__(self) -> None:
        began = timezone.now()
        _share_with_late_twins(self._since)
        if Reference.objects.filter(created_at__gt=self._since, author__reader_runs__favoured=False).exists():
            mark_favoured()
        self._since = began - OVERLAP


def _share_with_late_twins(since: datetime) -> None:
    late = Response.objects.filter(updated_at__gt=since)
    if not late.exists():
        return
    grades = Grade.objects.standing().by_people()
    of_twin = grades.filter(response__item=OuterRef("item"), response__values=OuterRef("values")).exclude(sheet=None)
    late = late.filter(
        ~Exists(grades.filter(response=OuterRef("pk"))), Exists(of_twin), status=Response.Status.ANSWERED
    )
    for item in Item.objects.filter(pk__in=late.values("item")).select_related("case__study", "task"):
        with transaction.atomic():
            lock(item.case_id)
            share_grades(Backlog(item.case.study), item, [field for field in item.task.field_list if field.is_text])


sweep = Sweep()

"""What follows a change to items. Steps reach this through `annotations.cases.changes`."""

from django.db.models import QuerySet

from annotations.cases.changes import Change
from annotations.cases.models import Item
from annotations.studies.models import Study
from evaluations.results.scoring.revisions import raise_revisions


def handle(study: Study, items: QuerySet[Item], change: Change) -> None:
    raise_revisions(study, items.order_by().values_list("task", flat=True).distinct(), change)

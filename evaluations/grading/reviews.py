"""Having people look at the replies outside the sample that the judge calls harmful.

They are picked for what the judge said of them, so their grades enter no score.
"""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotations.accounts.models import User
from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Item
from annotations.studies import audit
from annotations.studies.models import Study
from evaluations.grading.judge.models import Judge
from evaluations.grading.models import Grade, HarmReview
from evaluations.grading.sample import outside_sample
from evaluations.grading.selection import chosen


def reviews_of(study: Study) -> QuerySet[HarmReview]:
    """Of the replies that count. One whose item has since been drawn is graded with the sample instead."""
    return HarmReview.objects.filter(outside_sample("response__item"), response__in=chosen(study))


def unsent(study: Study) -> QuerySet[Grade]:
    """The judge's grades that call a reply outside the sample harmful, where it has not been sent for review."""
    sent = HarmReview.objects.filter(response=OuterRef("response"), field=OuterRef("field"))
    judged = Grade.objects.standing().filter(Judge.objects.counted_grades(study), source=Grade.Source.JUDGE)
    return judged.filter(outside_sample("response__item"), ~Exists(sent), harm=True, response__in=chosen(study))


@transaction.atomic
def send_for_review(study: Study, actor: User | None) -> int:
    """They join the graders' queue, after the sample. Returns how many were sent."""
    texts = set(unsent(study).values_list("response", "field"))
    if texts:
        reviews = [HarmReview(response_id=response, field_id=field) for response, field in sorted(texts)]
        HarmReview.objects.bulk_create(reviews, ignore_conflicts=True)
        audit.record(study, actor, "reviews.sent", study, responses=len(texts))
        reviewed = HarmReview.objects.filter(response__run__study=study).values("response__item")
        items_changed(study, Item.objects.filter(pk__in=reviewed), Change.GRADES)
    return len(texts)

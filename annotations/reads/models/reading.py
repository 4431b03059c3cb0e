from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.cases.models import Case, Item
from annotations.reads.answers import Answer, Point
from annotations.studies.models import Member
from annotations.work.models import Draft, LeasedQuerySet


class Assignment(Draft):
    """A reader's screen: the items of one case that they are to read."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    case = models.ForeignKey(Case, models.PROTECT, related_name="assignments")
    measurements = models.JSONField(default=list, help_text="The calipers left on the paper, as the viewer gives them.")

    objects = LeasedQuerySet["Assignment"].as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=Q(state="open"), name="one_open_assignment_each")
        ]


class ReadQuerySet(models.QuerySet["Read"]):
    def submitted(self) -> Self:
        return self.filter(state=Read.State.SUBMITTED)

    def occupying(self) -> Self:
        """Reads that fill one of their item's places: submitted ones, and drafts whose reader is still at work."""
        at_work = Q(
            slot__isnull=False,
            assignment__lease_until__gt=timezone.now(),
            reader__is_reader=True,
        )
        return self.filter(Q(state=Read.State.SUBMITTED) | at_work)


class Read(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        SURPLUS = "surplus"  # Submitted after its lapsed slot went to someone else: kept, but not counted.
        WITHDRAWN = "withdrawn"

    item = models.ForeignKey(Item, models.PROTECT, related_name="reads")
    reader = models.ForeignKey(Member, models.PROTECT, related_name="reads")
    assignment = models.ForeignKey(Assignment, models.PROTECT, null=True, blank=True, related_name="reads")
    slot = models.PositiveSmallIntegerField(null=True, blank=True)
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    values = models.JSONField(default=dict)
    points = models.JSONField(default=list)
    certainty = models.JSONField(default=dict)
    blind = models.BooleanField(default=True)
    submitted_at = models.DateTimeField(null=True, blank=True)
    withdrawal = models.TextField(blank=True, help_text="Why it was withdrawn.")

    objects = ReadQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "slot"], name="one_read_per_slot"),
            models.UniqueConstraint(
                fields=["item", "reader"], condition=~Q(state="withdrawn"), name="one_read_per_reader"
            ),
        ]

    @property
    def answer(self) -> Answer:
        return Answer(self.values, tuple(Point.model_validate(point) for point in self.points), {}, self.certainty)

    @answer.setter
    def answer(self, answer: Answer) -> None:
        self.values, self.points = answer.values, [point.model_dump() for point in answer.points]
        self.certainty = answer.certainty

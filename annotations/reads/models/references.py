from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.cases.models import Case, Item
from annotations.reads.answers import Answer, Point
from annotations.studies.models import Field, Member
from annotations.work.models import Draft, LeasedQuerySet


class Adjudication(Draft):
    """A senior's screen: the items of one case whose reads need settling."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="adjudications")
    case = models.ForeignKey(Case, models.PROTECT, related_name="adjudications")
    items = models.ManyToManyField(Item, related_name="+")
    basis = models.CharField(max_length=64, blank=True, help_text="A hash of the reads and wording that it shows.")

    objects = LeasedQuerySet["Adjudication"].as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=Q(state="open"), name="one_open_adjudication_each")
        ]


class Manuscript(Draft):
    """An author's screen: a case that they are writing, with its one item. Open again if a senior returns it."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="manuscripts")
    item = models.OneToOneField(Item, models.CASCADE, related_name="manuscript")
    returned = models.TextField(blank=True, help_text="What the senior who last returned it asked for.")

    @property
    def opening_words(self) -> str:
        typed = [*self.typed.get("context", ()), *self.typed.get("question", ())]
        return next(filter(str.strip, [*typed, self.item.case.context, self.item.question]), "Untitled case")


class KeyPoint(models.Model):
    """Never changed. A reference's versions share the points they have in common, and so share their verdicts."""

    item = models.ForeignKey(Item, models.PROTECT, related_name="key_points")
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    text = models.TextField()
    weight = models.FloatField(default=1)
    critical = models.BooleanField(default=False)
    negative = models.BooleanField(default=False)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(weight__gt=0), name="key_point_weighs_something")]

    @property
    def point(self) -> Point:
        return Point(
            field=self.field.slug, text=self.text, weight=self.weight, critical=self.critical, negative=self.negative
        )


class ReferenceQuerySet(models.QuerySet["Reference"]):
    def current(self) -> Self:
        return self.filter(is_current=True)

    def with_points(self) -> Self:
        return self.prefetch_related(
            models.Prefetch("listings", ListedPoint.objects.select_related("key_point__field"))
        )


class Reference(models.Model):
    class Source(models.TextChoices):
        CONSENSUS = "consensus"
        ADJUDICATED = "adjudicated"
        REVIEWED = "reviewed"
        SINGLE = "single"
        IMPORTED = "imported"
        AMENDED = "amended"

    item = models.ForeignKey(Item, models.PROTECT, related_name="references")
    version = models.PositiveIntegerField()
    is_current = models.BooleanField(default=True)
    source = models.CharField(max_length=16, choices=Source)
    values = models.JSONField(help_text="By field slug. A field that is absent has no reference.")
    unknown = models.JSONField(default=dict, help_text="By field slug, the labels that are neither true nor false.")
    certainty = models.JSONField(default=dict)
    author = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    reason = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    objects = ReferenceQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "version"], name="reference_versions_differ"),
            models.UniqueConstraint(fields=["item"], condition=Q(is_current=True), name="one_current_reference"),
        ]

    @property
    def key_points(self) -> list[KeyPoint]:
        return [listing.key_point for listing in self.listings.all()]

    @property
    def answer(self) -> Answer:
        return Answer(
            self.values, tuple(key_point.point for key_point in self.key_points), self.unknown, self.certainty
        )


class ListedPoint(models.Model):
    """A key point's place in one version of a reference."""

    reference = models.ForeignKey(Reference, models.CASCADE, related_name="listings")
    key_point = models.ForeignKey(KeyPoint, models.PROTECT, related_name="listings")
    position = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["reference", "key_point"], name="key_point_listed_once")]

"""Reads and the queue that asks for them; references and their key points."""

from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from annotations.cases.models import Case, Item
from annotations.reads.answers import Answer, Point
from annotations.studies.models import Field, Member, Role, Study, Task
from annotations.work import sql
from annotations.work.models import Draft, LeasedQuerySet, copied_key


class Assignment(Draft):
    """A reader's screen: the items of one case that they are to read."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="assignments")
    case = models.ForeignKey(Case, models.PROTECT, related_name="assignments")
    measurements = models.JSONField(default=list, help_text="The calipers left on the paper, as the viewer gives them.")
    instructions_version = models.PositiveIntegerField(default=1, help_text="The version last shown on this screen.")
    reopened = models.BooleanField(default=False, help_text="It revises the reader's earlier reads of the case.")
    returned = models.TextField(blank=True, help_text="What the senior said in sending the read back.")
    bookmark = models.BigIntegerField(
        null=True, blank=True, help_text="How far the reader has come in the random order."
    )

    objects = LeasedQuerySet["Assignment"].as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=Q(state="open"), name="one_open_assignment_each")
        ]
        indexes = [models.Index(fields=["member", *rest]) for rest in (["state"], ["opened_at"], ["case", "opened_at"])]

    @property
    def is_unfinished(self) -> bool:
        kept_earlier_read = self.state == self.State.SKIPPED and self.reopened and not self.returned
        return super().is_unfinished and not kept_earlier_read

    @cached_property
    def number(self) -> int:
        """Which of the member's cases this is, from 1."""
        return _n_submitted(self.member) + 1

    @cached_property
    def blind(self) -> bool:
        return not self.member.exposures.filter(case=self.case_id).exists()

    @cached_property
    def reads_of_case(self) -> list["Read"]:
        """Everyone's that are not withdrawn, the earliest first, with their items' entries in the queue."""
        query = """FROM cases_item i JOIN reads_read r ON r.item_id = i.id AND r.state != 'withdrawn'
            LEFT JOIN reads_readingentry e ON e.item_id = i.id WHERE i.case_id = %s ORDER BY r.id"""
        rows = sql.select(query, [self.case_id], r=Read, i=Item, e=ReadingEntry)
        for read, item, entry in rows:
            read.item, item.reading_entry = item, entry
        return [row[0] for row in rows]

    @property
    def comment(self) -> str:
        """What the reader wrote for the senior."""
        return next((read.comment for read in self.reads.all()), "")


class RepeatRead(Draft):
    """A reader's screen on a case that has come back to them unannounced. No score or queue reads it."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="repeat_reads")
    case = models.ForeignKey(Case, models.CASCADE, related_name="repeat_reads")
    original = models.ForeignKey(Assignment, models.CASCADE, related_name="+")
    answers = models.JSONField(default=dict, help_text="By item id, the values by field slug.")
    blind = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member"], condition=Q(state="open"), name="one_open_repeat")]

    @cached_property
    def number(self) -> int:
        return _n_submitted(self.member) + 1


def _n_submitted(member: Member) -> int:
    """Repeats are counted like other cases, since a number that stood still would announce them."""
    first, again = (
        own.filter(state=Draft.State.SUBMITTED).values("pk") for own in (member.assignments, member.repeat_reads)
    )
    return first.union(again, all=True).count()


class Share(models.Model):
    """A reader with any share of a task reads only such tasks, and likewise for cases.

    A row with neither stands for an erased case, so that a share which has lost its last case is not taken for none.
    """

    member = models.ForeignKey(Member, models.CASCADE, related_name="shares")
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="shares")
    case = models.ForeignKey(Case, models.CASCADE, null=True, blank=True, related_name="shares")

    class Meta:
        indexes = [models.Index(fields=["member", column]) for column in ("task", "case")]


class Flag(models.Model):
    """A reader's word to the lead that a case cannot be read as it is."""

    class Kind(models.TextChoices):
        UNREADABLE = "unreadable", "Unreadable"
        IDENTIFIERS = "identifiers", "Shows identifiers"

    case = models.ForeignKey(Case, models.CASCADE, related_name="flags")
    member = models.ForeignKey(Member, models.PROTECT, related_name="flags")
    kind = models.CharField(max_length=16, choices=Kind)
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    resolved_at = models.DateTimeField(null=True, blank=True)


class ReadingEntry(models.Model):
    """An item's place in the queue of readers and seniors. Only `queue.refresh` writes it."""

    class Need(models.TextChoices):
        FIRST_READ = "first_read"
        ANOTHER_READ = "another_read"
        SENIOR = "senior"
        NOTHING = "nothing"

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="reading_entry")
    needs = models.CharField(max_length=16, choices=Need)
    reads_due = models.PositiveSmallIntegerField()
    reads_lacking = models.SmallIntegerField()
    read_by = copied_key(Member, null=True, help_text="One of its readers.")
    study = copied_key(Study, related_name="reading_entries")
    task = copied_key(Task)
    case = copied_key(Case)
    random_order = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["study", "needs", "random_order", "read_by"], name="reading_queue"),
            models.Index(fields=["study", "read_by"], condition=Q(needs="another_read"), name="awaiting_another_read"),
        ]


class ReadQuerySet(models.QuerySet["Read"]):
    def submitted(self) -> Self:
        return self.filter(state=Read.State.SUBMITTED)

    def occupying(self, now: datetime) -> Self:
        """Reads that fill one of their item's places: submitted ones, and those whose reader is still at work."""
        # Subqueries, which are run only for the few drafts, where joins would be for every read.
        leased = Exists(Assignment.objects.filter(pk=OuterRef("assignment"), lease_until__gt=now))
        still_reads = Exists(Member.objects.filter(pk=OuterRef("reader"), is_reader=True))
        at_work = Q(slot__isnull=False) & (Q(state=Read.State.RETURNED) | leased) & still_reads
        return self.filter(Q(state=Read.State.SUBMITTED) | at_work)


class Read(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        SURPLUS = "surplus"  # Submitted after its lapsed slot went to someone else: kept, but not counted.
        RETURNED = "returned"  # Sent back by a senior: it keeps its place, and is not counted.
        WITHDRAWN = "withdrawn"

    item = models.ForeignKey(Item, models.PROTECT, related_name="reads")
    reader = models.ForeignKey(Member, models.PROTECT, related_name="reads")
    assignment = models.ForeignKey(Assignment, models.PROTECT, null=True, blank=True, related_name="reads")
    slot = models.PositiveSmallIntegerField(null=True, blank=True)
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    values = models.JSONField(default=dict)
    points = models.JSONField(default=list)
    certainty = models.JSONField(default=dict)
    unknown = models.JSONField(default=dict, help_text="By field slug, labels added after the reader saw the form.")
    blind = models.BooleanField(default=True)
    comment = models.TextField(blank=True, help_text="From the reader to the senior, about the whole case.")
    instructions_version = models.PositiveIntegerField(null=True, blank=True)
    active_seconds = models.PositiveIntegerField(null=True, blank=True, help_text="Spent on the whole case.")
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
        indexes = [
            models.Index(fields=["item", "reader"]),
            models.Index(fields=["reader"], condition=Q(state="returned"), name="returned_reads"),
        ]

    @property
    def answer(self) -> Answer:
        points = tuple(Point.model_validate(point) for point in self.points)
        return Answer(self.values, points, unticked(self.unknown, self.values), self.certainty)

    @answer.setter
    def answer(self, answer: Answer) -> None:
        self.values, self.points = answer.values, [_stored(point) for point in answer.points]
        self.certainty = answer.certainty


def _stored(point: Point) -> dict[str, Any]:
    return {name: value for name, value in point.model_dump().items() if value != ""}


def unticked(labels: dict[str, list[str]], values: dict[str, Any]) -> dict[str, list[str]]:
    """Of labels by field slug, those that the values do not choose."""
    left = {slug: [label for label in labels[slug] if label not in values.get(slug, ())] for slug in labels}
    return {slug: rest for slug, rest in left.items() if rest}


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


class Amendment(Draft):
    """A senior's or a lead's screen: the changes that they are making to one item's reference."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="amendments")
    item = models.ForeignKey(Item, models.CASCADE, related_name="amendments")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member", "item"], condition=Q(state="open"), name="one_open_amendment")
        ]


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

    def blind(self) -> Self:
        """As with reads and grades, an import is taken to be blind unless it says otherwise."""
        return self.exclude(blind=False)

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
    blind = models.BooleanField(
        null=True,
        blank=True,
        help_text="Made without sight of named replies, from blind reads. Null: an import did not say.",
    )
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
        points = tuple(listing.point for listing in self.listings.all())
        return Answer(self.values, points, self.unknown, self.certainty)


class ListedPoint(models.Model):
    """A key point's place in one version of a reference, and what can be changed about it without grading again."""

    reference = models.ForeignKey(Reference, models.CASCADE, related_name="listings")
    key_point = models.ForeignKey(KeyPoint, models.PROTECT, related_name="listings")
    position = models.PositiveSmallIntegerField()
    category = models.TextField(blank=True, default="", db_default="")
    drafted_as = models.TextField(blank=True, default="", db_default="", help_text="A model's wording of the point.")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["reference", "key_point"], name="key_point_listed_once")]

    @property
    def point(self) -> Point:
        return self.key_point.point.model_copy(update={"category": self.category, "drafted_as": self.drafted_as})


class PracticeItem(models.Model):
    """A case for readers to practise on or, for graders, some replies to one text field of one of its items."""

    role = models.CharField(max_length=16, choices=Role)
    case = models.ForeignKey(Case, models.CASCADE, related_name="practice_items")
    reference = models.ForeignKey(Reference, models.CASCADE, null=True, blank=True, related_name="+")
    field = models.ForeignKey(Field, models.CASCADE, null=True, blank=True, related_name="+")
    replies = models.JSONField(default=list, help_text="For each column, a response's id and its text at that time.")
    removed_at = models.DateTimeField(null=True, blank=True)


class PracticeAttempt(Draft):
    """Someone's screen on a practice item. No score or queue reads it. It is `revised` once they may try again."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="practice_attempts")
    practice = models.ForeignKey(PracticeItem, models.CASCADE, related_name="attempts")
    is_key = models.BooleanField(default=False, help_text="The senior's answers, by which the others are marked.")
    answers = models.JSONField(default=dict, help_text="A reader's by item id, and a grader's by response id.")
    comment = models.TextField(blank=True)
    first_marks = models.JSONField(default=list, help_text="By column, those fixed before the key points were shown.")
    n_asked = models.PositiveIntegerField(default=0, help_text="The answers that could be marked.")
    n_matched = models.FloatField(default=0, help_text="Those like the senior's. A list of labels may count in part.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["member", "practice"], condition=Q(state="open"), name="one_open_attempt_each"
            ),
            models.UniqueConstraint(
                fields=["practice"], condition=Q(is_key=True, state="submitted"), name="one_key_per_practice_item"
            ),
        ]

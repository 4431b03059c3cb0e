from functools import cached_property
from typing import NamedTuple, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from annotations.cases.models import Exposure, Item
from annotations.reads.models import KeyPoint, ListedPoint, Reference
from annotations.studies.models import Field, Member
from annotations.work import sql
from annotations.work.models import Draft, LeasedQuerySet
from evaluations.runs.models import Response, Run


class Text(NamedTuple):
    """One text field of one response."""

    words: str
    author: int | None
    """The member whose own report it is."""


class Sheet(Draft):
    """A grader's screen: responses to one text field of one item, side by side, against one version of a reference."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="sheets")
    item = models.ForeignKey(Item, models.PROTECT, related_name="sheets")
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    reference = models.ForeignKey(Reference, models.PROTECT, related_name="sheets")
    settling = models.BooleanField(default=False, help_text="A senior's sheet, on responses whose graders differ.")
    columns = models.JSONField(help_text="For each column in the order shown, the ids of the responses with its text.")
    first_marks = models.JSONField(
        default=dict, help_text="By response id, the marks fixed before the key points were shown."
    )

    objects = LeasedQuerySet["Sheet"].as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["member", "settling"], condition=Q(state="open"), name="one_open_sheet_each"
            )
        ]

    @cached_property
    def key_points(self) -> list[KeyPoint]:
        query = """FROM reads_listedpoint l JOIN reads_keypoint p ON p.id = l.key_point_id
            WHERE l.reference_id = %s ORDER BY l.position"""
        return [
            point for [point] in sql.select(query, [self.reference_id], p=KeyPoint) if point.field_id == self.field_id
        ]

    @cached_property
    def texts(self) -> dict[int, Text]:
        """By id, those of all the item's responses, on the sheet or not."""
        rows = Response.objects.filter(item=self.item_id).values_list("pk", "values", "run__reader_run__author")
        return {pk: Text(values.get(self.field.slug, ""), author) for pk, values, author in rows}

    @cached_property
    def standing_grades(self) -> list["Grade"]:
        """People's grades of the sheet's responses, the oldest first."""
        grades = Grade.objects.standing().by_people().filter(response__in=self.response_ids, field=self.field_id)
        return list(grades.order_by("pk"))

    @cached_property
    def knows_models(self) -> bool:
        return self.member.exposures.filter(case=self.item.case_id, kind=Exposure.Kind.MODELS).exists()

    @property
    def response_ids(self) -> list[int]:
        return [pk for column in self.columns for pk in column]


class GradeQuerySet(models.QuerySet["Grade"]):
    def standing(self) -> Self:
        return self.filter(superseded=False)

    def by_people(self) -> Self:
        return self.exclude(source=Grade.Source.JUDGE)

    def complete(self) -> Self:
        """Standing grades with a verdict on every key point of the present reference."""
        verdicts = Verdict.objects.filter(grade=OuterRef(OuterRef("pk")), key_point=OuterRef("key_point"))
        unmarked = ListedPoint.objects.filter(
            ~Exists(verdicts),
            reference__item=OuterRef("response__item"),
            reference__is_current=True,
            key_point__field=OuterRef("field"),
        )
        return self.standing().filter(~Exists(unmarked))


class Grade(models.Model):
    """One assessment of one text field of a response. What it says is never edited: a later one supersedes it."""

    class Source(models.TextChoices):
        HUMAN = "human"
        JUDGE = "judge"
        ADJUDICATED = "adjudicated"

    class Severity(models.TextChoices):
        MILD = "mild"
        MODERATE = "moderate"
        SEVERE = "severe"

    response = models.ForeignKey(Response, models.PROTECT, related_name="grades")
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    grader = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="grades")
    judge_run = models.ForeignKey(
        Run, models.PROTECT, null=True, blank=True, related_name="judged", help_text="In place of a grader."
    )
    source = models.CharField(max_length=16, choices=Source, default=Source.HUMAN)
    sheet = models.ForeignKey(Sheet, models.PROTECT, null=True, blank=True, related_name="grades")
    marks = models.JSONField(default=dict, help_text="By the slug of the rubric's criterion. An import may lack them.")
    harm = models.BooleanField(null=True, blank=True, help_text="Null when an import did not say.")
    severity = models.CharField(max_length=16, choices=Severity, blank=True, help_text="Of the harm.")
    tags = models.JSONField(default=list, help_text="Among the rubric's error tags.")
    rank = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        help_text="The grader's preference among the responses of one sheet: 1 is best, and equal ranks are ties.",
    )
    comment = models.TextField(blank=True)
    blind = models.BooleanField(default=True)
    spread = models.FloatField(
        null=True, blank=True, help_text="How far the response’s graders differ, out of 100. Null with one grader."
    )
    superseded = models.BooleanField(default=False)
    submitted_at = models.DateTimeField(auto_now_add=True)

    objects = GradeQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["response", "field", "grader", "source"],
                condition=Q(superseded=False),
                name="one_standing_grade_per_grader",
            ),
            models.UniqueConstraint(
                fields=["response", "field", "judge_run"],
                condition=Q(superseded=False),
                name="one_standing_grade_per_judge",
            ),
        ]


class Verdict(models.Model):
    class Value(models.TextChoices):
        """For a negative key point, `covered` means that the response makes the claim it must not."""

        COVERED = "covered"
        MISSED = "missed"
        CONTRADICTED = "contradicted"

    grade = models.ForeignKey(Grade, models.CASCADE, related_name="verdicts")
    key_point = models.ForeignKey(KeyPoint, models.PROTECT, related_name="verdicts")
    value = models.CharField(max_length=16, choices=Value)
    quote = models.TextField(blank=True, help_text="The response's words that support it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["grade", "key_point"], name="one_verdict_per_key_point")]

"""Sheets, grades and verdicts; the lead's plan; and the queue."""

from functools import cached_property
from typing import NamedTuple, Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.expressions import RawSQL
from django.utils import timezone

from annotations.cases.models import Case, Exposure, Item, order_below
from annotations.reads.models import KeyPoint, ListedPoint, Reference
from annotations.studies.models import Field, Member, Study, Task
from annotations.work import sql
from annotations.work.models import Draft, LeasedQuerySet, copied_key
from evaluations.grading.judge import models as judge_models  # noqa: F401  Django looks for an app's tables here.
from evaluations.llm.messages import Finish
from evaluations.runs.models import Response, Run


class Text(NamedTuple):
    """One text field of one response."""

    words: str
    author: int | None
    """The member whose own report it is."""
    cut_off: bool = False


def was_cut_off(response: str) -> str:
    """SQL for a query that has the table of responses under this name."""
    cut_off = f"finish = '{Finish.CUT_OFF.value}'"
    return f"({response}.{cut_off} OR EXISTS (SELECT 1 FROM runs_call WHERE response_id = {response}.id AND {cut_off}))"


CUT_OFF = RawSQL(was_cut_off("runs_response"), (), models.BooleanField())
"""The same, for one of Django's queries that reads the responses' table."""
AUTHOR = """COALESCE((SELECT author_id FROM grading_readerrun WHERE run_id = r.run_id), (
    SELECT person.member_id FROM clinicians_authorship a
    JOIN clinicians_clinician person ON person.id = a.clinician_id WHERE a.response_id = r.id
))"""
"""SQL for the member whose own report the response `r` is."""


class Sheet(Draft):
    """A grader's screen: responses to one text field of one item, side by side, against one version of a reference."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="sheets")
    item = models.ForeignKey(Item, models.PROTECT, related_name="sheets")
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    reference = models.ForeignKey(Reference, models.PROTECT, related_name="sheets")
    settling = models.BooleanField(default=False, help_text="A senior's sheet, on responses whose graders differ.")
    columns = models.JSONField(help_text="For each column in the order shown, the ids of the responses with its text.")
    repeated = models.JSONField(
        default=list, help_text="The ids of responses that are graded already, and mixed in to hide a later one."
    )
    alone = models.BooleanField(
        default=False, db_default=False, help_text="It has only a later model’s responses, with none to mix in."
    )
    is_repeat = models.BooleanField(
        default=False, db_default=False, help_text="All its responses have come back to their grader unannounced."
    )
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
        indexes = [
            models.Index(fields=["member", "item"], name="sheets_of_an_item"),
            models.Index(fields=["member", "state", "settling"], name="sheets_done"),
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
        query = f", {AUTHOR}, {was_cut_off('r')} FROM runs_response r WHERE r.item_id = %s"
        return {
            response.pk: Text(response.values.get(self.field.slug, ""), author, bool(cut_off))
            for response, author, cut_off in sql.select(query, [self.item_id], r=Response)
        }

    @cached_property
    def standing_grades(self) -> list["Grade"]:
        """People's grades of the sheet's responses, the oldest first."""
        query = """FROM runs_response r JOIN grading_grade g ON g.response_id = r.id
            WHERE r.item_id = %s AND NOT g.superseded AND g.source != 'judge' ORDER BY g.id"""
        rows, shown = sql.select(query, [self.item_id], g=Grade), set(self.response_ids)
        return [grade for [grade] in rows if grade.field_id == self.field_id and grade.response_id in shown]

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
    harm_optional = models.BooleanField(
        default=False, db_default=False, help_text="Given on a screen that had “None” ticked for harm beforehand."
    )
    tags = models.JSONField(default=list, help_text="Among the rubric's error tags.")
    tags_asked = models.BooleanField(
        default=True, db_default=True, help_text="False when an import did not say which error tags apply."
    )
    rank = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        help_text="The grader's preference among the responses of one sheet: 1 is best, and equal ranks are ties.",
    )
    comment = models.TextField(blank=True)
    blind = models.BooleanField(default=True)
    recognised = models.BooleanField(
        default=False, db_default=False, help_text="The grader could tell which model it is, so it is not blind."
    )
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


class RepeatGrade(models.Model):
    """An assessment of a graded text that was shown again, alone or beside a later one. No score or queue reads it."""

    original = models.ForeignKey(
        Grade, models.PROTECT, related_name="repeats", help_text="The grader’s own standing grade, or else another’s."
    )
    grader = models.ForeignKey(Member, models.PROTECT, related_name="repeat_grades")
    sheet = models.ForeignKey(Sheet, models.PROTECT, related_name="repeat_grades")
    verdicts = models.JSONField(help_text="By key point id.")
    quotes = models.JSONField(default=dict, help_text="By key point id.")
    marks = models.JSONField(default=dict)
    harm = models.BooleanField(null=True, blank=True)
    severity = models.CharField(max_length=16, choices=Grade.Severity, blank=True)
    tags = models.JSONField(default=list)
    rank = models.PositiveSmallIntegerField(null=True, blank=True)
    comment = models.TextField(blank=True)
    blind = models.BooleanField(default=True)
    recognised = models.BooleanField(default=False)
    submitted_at = models.DateTimeField(auto_now_add=True)


class GraderShare(models.Model):
    """A task or a language for which a grader qualifies, or an item that was dealt to them.

    A grader with no task qualifies for every task, and likewise for languages.
    """

    member = models.ForeignKey(Member, models.CASCADE, related_name="grader_shares")
    task = models.ForeignKey(Task, models.CASCADE, null=True, blank=True, related_name="+")
    item = models.ForeignKey(Item, models.CASCADE, null=True, blank=True, related_name="+")
    language_key = models.TextField(blank=True, help_text="The key of the cases' metadata that holds their language.")
    language = models.TextField(blank=True, help_text="With a key, blank stands for cases that state none.")

    class Meta:
        indexes = [models.Index(fields=["member", "item"], name="grader_shares")]


class MaskRule(models.Model):
    """The lead's correction of the mask: words to hide, or to leave as written, in all of a study's replies."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="mask_rules")
    words = models.CharField(max_length=200)
    hide = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "words"], name="one_mask_rule_per_words")]


class Quota(models.Model):
    """That only the first repeats of a run are graded, or with 0 none. A run without one is graded whole.

    People grade a development run only if it has one.
    """

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="quota")
    repeats = models.PositiveSmallIntegerField()


class Wave(models.Model):
    """One draw of the sample that people grade. Each enlarges the one before."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="waves")
    per_task = models.PositiveIntegerField(help_text="The items of each task, counting those of earlier waves.")
    drawn_at = models.DateTimeField(default=timezone.now)
    superseded_reviews = models.JSONField(default=list, help_text="The ids of the grades that it made due again.")


class SampledItem(models.Model):
    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="sampled")
    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    wave = models.ForeignKey(Wave, models.CASCADE, related_name="items")
    place = models.PositiveIntegerField(help_text="Within its task, from 1. The queue serves all first places first.")
    random_order = models.BigIntegerField(help_text="Its patient’s, when it was drawn.")


class HarmReview(models.Model):
    """That people are to grade a text outside the sample, because the judge called it harmful."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="harm_reviews", db_index=False)
    field = models.ForeignKey(Field, models.CASCADE, related_name="+")
    sent_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "field"], name="one_review_per_text")]


class ReaderRun(models.Model):
    """That a run's responses are one reader's own reports."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="reader_run")
    author = models.ForeignKey(Member, models.PROTECT, related_name="reader_runs")
    favoured = models.BooleanField(help_text="The author helped write the references of these items.")


class ChallengeQuerySet(models.QuerySet["Challenge"]):
    def open(self) -> Self:
        """A senior answers by upholding the reference, or by any step that gives it a new version."""
        return self.filter(upheld_by=None, reference__is_current=True)


class Challenge(models.Model):
    """A grader's doubt about one version of a reference. Nobody is handed its item while it is open."""

    reference = models.ForeignKey(Reference, models.PROTECT, related_name="challenges")
    key_point = models.ForeignKey(KeyPoint, models.PROTECT, null=True, blank=True, related_name="+")
    member = models.ForeignKey(Member, models.PROTECT, related_name="challenges")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    upheld_by = models.ForeignKey(Member, models.PROTECT, null=True, blank=True, related_name="+")
    answer = models.TextField(blank=True, help_text="Why the reference stands.")

    objects = ChallengeQuerySet.as_manager()


class GradingEntry(models.Model):
    """The place of one text field of one response in the queue of graders. Only `queue.refresh` writes it."""

    class Need(models.TextChoices):
        REFERENCE = "reference"
        GRADE = "grade"
        SENIOR = "senior"
        NOTHING = "nothing"
        LEFT_OUT = "left_out"  # It was to be graded once, but no longer counts or is outside the sample.

    DUE = (Need.REFERENCE, Need.GRADE)
    REVIEWS_FROM = order_below(1)
    """Added to the `random_order` of a text outside the sample, which puts it after all others."""

    response = models.ForeignKey(Response, models.CASCADE, related_name="grading_entries", db_index=False)
    field = models.ForeignKey(Field, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    needs = models.CharField(max_length=16, choices=Need)
    grades_due = models.PositiveSmallIntegerField()
    n_grades = models.PositiveSmallIntegerField(help_text="People's standing grades.")
    n_complete = models.PositiveSmallIntegerField(help_text="Those with a verdict on every present key point.")
    graded_by = copied_key(Member, null=True, help_text="The grader of a complete grade. One at most, while due.")
    author = copied_key(Member, null=True, help_text="The reader whose own report it is.")
    reference = copied_key(Reference, null=True)
    study = copied_key(Study, related_name="grading_entries")
    case = copied_key(Case)
    item = copied_key(Item)
    run = copied_key(Run)
    random_order = models.BigIntegerField()  # Its item's place in the sample, or else its case's random order.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "field"], name="one_entry_per_text")]
        indexes = [
            models.Index(fields=["study", "needs", "random_order", "item", "graded_by"], name="grading_queue"),
            models.Index(fields=["item"], name="grading_entries_by_item"),
        ]

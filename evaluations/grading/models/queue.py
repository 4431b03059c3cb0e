from django.db import models

from annotations.cases.models import Case, Item
from annotations.reads.models import Reference
from annotations.studies.models import Field, Member, Study
from annotations.work.models import copied_key
from evaluations.runs.models import Response, Run


class GradingEntry(models.Model):
    """The place of one text field of one response in the queue of graders. Only `queue.refresh` writes it."""

    class Need(models.TextChoices):
        REFERENCE = "reference"
        GRADE = "grade"
        SENIOR = "senior"
        NOTHING = "nothing"
        LEFT_OUT = "left_out"  # It was to be graded once, but its run, repeat or case no longer counts.

    DUE = (Need.REFERENCE, Need.GRADE)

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
    random_order = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "field"], name="one_entry_per_text")]
        indexes = [
            models.Index(fields=["study", "needs", "random_order", "item", "graded_by"], name="grading_queue"),
            models.Index(fields=["item"], name="grading_entries_by_item"),
        ]

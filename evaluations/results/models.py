from django.db import models
from django.utils import timezone

from annotations.accounts.models import User
from annotations.studies.models import Study, Task


class Snapshot(models.Model):
    """A study's tables of results and its report, as they once were. Never changed, and never computed again."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="snapshots")
    name = models.CharField(max_length=100)
    filters = models.CharField(max_length=100, blank=True, help_text="Its scope, as in a URL.")
    format = models.PositiveSmallIntegerField()
    contents = models.BinaryField(help_text="Compressed JSON, which keeps the order of keys and every digit.")
    digests = models.JSONField(help_text="By table, a hash of its figures, to hold against the live ones.")
    interim = models.BooleanField(help_text="Answers, references or grades were still to come.")
    frozen_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    frozen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="snapshot_names_differ")]


class TaskRevision(models.Model):
    """Numbers that are drawn afresh whenever something that the task's results are made from changes.

    It is apart from the task, so that saving a task that was read earlier cannot bring back an old number.
    """

    # Without a constraint, which would lock the task.
    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="+", db_constraint=False)
    grades = models.BigIntegerField(default=0)
    answers = models.BigIntegerField(default=0, help_text="For its reads, references and responses.")
    shared = models.BigIntegerField(default=0, help_text="For what all tasks depend on, such as the cases that count.")
    reset = models.BigIntegerField(default=0, help_text="For an erasure or a restore.")

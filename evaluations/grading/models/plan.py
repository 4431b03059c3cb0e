from typing import Self

from django.db import models
from django.utils import timezone

from annotations.reads.models import KeyPoint, Reference
from annotations.studies.models import Member
from evaluations.runs.models import Run


class Quota(models.Model):
    """That only the first repeats of a run are graded, or with 0 none. A run without one is graded whole."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="quota")
    repeats = models.PositiveSmallIntegerField()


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

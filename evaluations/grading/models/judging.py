"""What ties a judge’s calls to the responses that it grades."""

from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotations.studies.models import Field, Member, Study
from evaluations.runs.models import Call, Response, Run


class JudgeQuerySet(models.QuerySet["Judge"]):
    def in_order(self, study: Study) -> Self:
        """The first is the one that counts: the judge that was last started, imported or picked."""
        return self.filter(study=study).order_by("-chosen_at", "-pk")

    def counted_grades(self, study: Study) -> Q:
        """A filter on grades that keeps people's, and those of the one judge that counts."""
        others = list(self.in_order(study).values_list("run", "member"))[1:]
        runs, members = [run for run, _ in others if run], [member for _, member in others if member]
        return ~Q(judge_run__in=runs) & ~Q(source="judge", grader__in=members)


class Judge(models.Model):
    """A language model under one prompt and one set of settings, or a name in an imported table of grades.

    Its run is extended each time that there is more to judge. A trial has no Judge, and gives no grade.
    """

    study = models.ForeignKey(Study, models.PROTECT, related_name="judges")
    run = models.OneToOneField(Run, models.PROTECT, null=True, blank=True, related_name="judge")
    member = models.OneToOneField(Member, models.PROTECT, null=True, blank=True, related_name="+")
    chosen_at = models.DateTimeField(default=timezone.now)

    objects = JudgeQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(run__isnull=True) ^ Q(member__isnull=True), name="judge_is_run_or_imported"
            )
        ]

    def __str__(self) -> str:
        return self.run.model.name if self.run else str(self.member)

    @property
    def its_grades(self) -> Q:
        return Q(judge_run=self.run_id) if self.run_id else Q(source="judge", grader=self.member_id)


class Attempt(models.Model):
    """One call to a judge about one text. An answer that cannot be used is kept, and another attempt follows."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="attempt")
    response = models.ForeignKey(
        Response, models.PROTECT, related_name="+", help_text="It stands for all the item’s responses with its text."
    )
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    number = models.PositiveSmallIntegerField(default=1)
    correction = models.TextField(blank=True, help_text="The fault of the attempt before, which the judge is told.")
    key_points = models.JSONField(default=list, help_text="The ids of those asked about, in the prompt’s order.")
    fault = models.TextField(blank=True, help_text="Why the answer could not be used. It holds no clinical text.")
    latest = models.BooleanField(default=True, help_text="False once the text has been asked about again.")

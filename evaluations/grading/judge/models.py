"""Judges, their calls, and the answers that could not be used."""

from typing import Self

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from annotations.studies.models import Field, Member, Study
from evaluations.runs.models import Call, Model, Response, Run


class JudgeQuerySet(models.QuerySet["Judge"]):
    def in_order(self, study: Study, development: bool = False) -> Self:
        """The first is the one that counts: the judge that was last started, imported or picked.

        On development cases, the one that was last started on them comes before it.
        """
        tried = [F("developed_at").desc(nulls_last=True)] * development
        return self.filter(study=study).order_by(*tried, "-chosen_at", F("developed_at").asc(nulls_first=True), "-pk")

    def counted_grades(self, study: Study, development: bool = False) -> Q:
        """A filter on grades that keeps people's, and those of the one judge that counts."""
        counted = Q()
        for other in list(self.in_order(study, development))[1:]:
            counted &= ~other.its_grades
        return counted


class Judge(models.Model):
    """A language model under one prompt and one set of settings, or a name in an imported table of grades."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="judges")
    name = models.CharField(max_length=150)
    model = models.ForeignKey(Model, models.PROTECT, null=True, blank=True, related_name="+")
    prompt_version = models.PositiveSmallIntegerField(null=True, blank=True)
    temperature = models.FloatField(null=True, blank=True)
    constrained = models.BooleanField(default=False, db_default=False, help_text="Its answers are held to a schema.")
    runs = models.ManyToManyField(Run, related_name="judges", help_text="Each asks what the earlier ones left.")
    member = models.OneToOneField(Member, models.PROTECT, null=True, blank=True, related_name="+")
    chosen_at = models.DateTimeField(default=timezone.now)
    developed_at = models.DateTimeField(null=True, blank=True, help_text="When last started on development cases.")

    objects = JudgeQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(model__isnull=True) ^ Q(member__isnull=True), name="judge_is_a_model_or_imported"
            ),
            models.UniqueConstraint(fields=["study", "name"], name="judges_differ_in_name"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def its_grades(self) -> Q:
        if self.member_id:
            return Q(source="judge", grader=self.member_id)
        return Q(judge_run__in=list(self.runs.values_list("pk", flat=True)))


class Hearing(models.Model):
    """A judge's call about one text."""

    call = models.OneToOneField(Call, models.CASCADE, primary_key=True, related_name="hearing")
    response = models.ForeignKey(
        Response, models.PROTECT, related_name="+", help_text="It stands for all the item’s responses with its text."
    )
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    findings = models.JSONField(null=True, blank=True, help_text="What a trial found, since it gives no grade.")


class Rejection(models.Model):
    """An answer of a judge that was paid for but could not be used. Its call keeps only the last one."""

    hearing = models.ForeignKey(Hearing, models.CASCADE, related_name="rejections")
    reply = models.TextField(blank=True)
    fault = models.TextField()
    cost = models.FloatField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]

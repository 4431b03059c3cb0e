from django.db import models

from annotations.accounts.models import User
from annotations.studies.models import Field, Study, Task
from annotations.work.models import Job, LeasedQuerySet
from evaluations.encoders.models.embeddings import EmbeddingSet
from evaluations.runs.models import Run


class Splitting(models.Model):
    """How a study's cases got their splits."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="splitting")
    rule = models.JSONField(help_text="A `Rule`.")
    stated = models.PositiveIntegerField(help_text="How many cases had theirs in their metadata.")


class Probe(Job):
    """One encoder put to some tasks. It ends as one run for each training fraction, or one for zero-shot."""

    class Method(models.TextChoices):
        LINEAR = "linear", "Linear probe"
        ZERO_SHOT = "zero-shot", "Zero-shot"

    embeddings = models.ForeignKey(EmbeddingSet, models.CASCADE, related_name="probes")
    tasks = models.ManyToManyField(Task, related_name="+")
    method = models.CharField(max_length=16, choices=Method)
    percents = models.JSONField(default=list, help_text="Of the training split.")
    draws = models.PositiveSmallIntegerField(default=1)
    seed = models.PositiveIntegerField(default=1)
    started_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    digest = models.CharField(max_length=64, blank=True, help_text="Of all that its predictions depend on.")

    objects = LeasedQuerySet["Probe"].as_manager()

    def __str__(self) -> str:
        return f"{self.get_method_display()} of {self.embeddings}"


class Fit(models.Model):
    """What was chosen on the validation cases, for one field in one draw."""

    probe = models.ForeignKey(Probe, models.PROTECT, related_name="fits")
    run = models.ForeignKey(Run, models.PROTECT, related_name="fits")
    field = models.ForeignKey(Field, models.PROTECT, related_name="+")
    repeat = models.PositiveSmallIntegerField()
    percent = models.FloatField(null=True, blank=True, help_text="Of the training split. Blank for zero-shot.")
    training_cases = models.PositiveIntegerField()
    validation_cases = models.PositiveIntegerField()
    c = models.FloatField(null=True, blank=True)
    thresholds = models.JSONField(help_text="By label. One for which validation could not choose is absent.")
    undefined = models.JSONField(help_text="The labels that it has no prediction for.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "field", "repeat"], name="fitted_once")]

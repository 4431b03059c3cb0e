from typing import Self

from django.db import models
from django.utils import timezone

from annotations.work.models import Claimable, LeasedQuerySet
from evaluations.runs.models.catalogue import Model
from evaluations.runs.models.runs import Response, Run


class CallQuerySet(LeasedQuerySet["Call"]):
    def waiting(self) -> Self:
        return self.filter(state=Call.State.QUEUED)

    def due(self) -> Self:
        return self.waiting().filter(not_before__lte=timezone.now(), run__state=Run.State.RUNNING)


class Call(Claimable):
    """One request to a model. It is in flight while it is queued and leased."""

    class State(models.TextChoices):
        QUEUED = "queued"
        DONE = "done"
        FAILED = "failed"
        WITHHELD = "withheld"

    model = models.ForeignKey(Model, models.PROTECT, related_name="calls")
    run = models.ForeignKey(Run, models.PROTECT, related_name="calls")
    response = models.ForeignKey(
        Response, models.PROTECT, null=True, blank=True, related_name="calls", help_text="None for a judge’s call."
    )
    turn = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    not_before = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    prompt = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    finish = models.CharField(max_length=16, blank=True)
    model_version = models.TextField(blank=True)
    settings_sent = models.JSONField(default=dict)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True, blank=True, help_text="At the model’s prices of the time, if it had any.")
    seconds = models.FloatField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = CallQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["response", "turn"], name="one_call_per_turn")]
        indexes = [
            models.Index(fields=["model", "state", "id"], name="calls_in_queue_order"),
            models.Index(fields=["model", "lease_until"], name="calls_in_flight"),
            models.Index(fields=["run", "state", "id"], name="calls_left_in_run"),
            # A run's spend is summed before every claim, which must not read its prompts and replies.
            models.Index(fields=["run", "finished_at", "cost", "input_tokens", "output_tokens"], name="calls_usage"),
        ]


class Pace(models.Model):
    """When a model may next be called, by any worker."""

    model = models.OneToOneField(Model, models.CASCADE, primary_key=True, related_name="+")
    next_call_at = models.DateTimeField(default=timezone.now, help_text="At an even pace of its requests a minute.")
    held_until = models.DateTimeField(null=True, blank=True, help_text="The end of a wait that the provider asked for.")

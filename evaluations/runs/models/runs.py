from typing import Self

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.models import Case, Item
from annotations.studies.models import Study, Task
from evaluations.runs.models.catalogue import Model
from evaluations.runs.models.conditions import CLEAN


class RunQuerySet(models.QuerySet["Run"]):
    def answering(self) -> Self:
        return self.filter(purpose=Run.Purpose.ANSWERING)

    def unfinished(self) -> Self:
        return self.filter(state__in=[Run.State.RUNNING, Run.State.PAUSED])


class Run(models.Model):
    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        FINISHED = "finished"
        CANCELLED = "cancelled"

    class Purpose(models.TextChoices):
        ANSWERING = "answering"
        JUDGING = "judging"  # It has calls, but no tasks or responses of its own.

    study = models.ForeignKey(Study, models.PROTECT, related_name="runs")
    model = models.ForeignKey(Model, models.PROTECT, related_name="runs")
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.ANSWERING)
    selection = models.JSONField(default=dict, help_text="A `Selection`. Empty for all cases.")
    spending_cap = models.FloatField(null=True, blank=True)
    condition = models.CharField(max_length=100, default=CLEAN)
    repeats = models.PositiveSmallIntegerField(default=1)
    settings = models.JSONField(default=dict, help_text="A `Setup`, frozen at the start. Empty when imported.")
    imported = models.BooleanField(default=False)
    trial = models.BooleanField(default=False)
    state = models.CharField(max_length=16, choices=State, default=State.RUNNING)
    pause_reason = models.TextField(blank=True)
    started_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "model", "condition"], condition=Q(imported=True), name="one_imported_run"
            )
        ]


class RunTaskQuerySet(models.QuerySet["RunTask"]):
    def counting(self) -> Self:
        """For each model, condition and task, the run that was last started or picked. Trials never count."""
        rivals = RunTask.objects.filter(
            Q(chosen_at__gt=OuterRef("chosen_at")) | Q(chosen_at=OuterRef("chosen_at"), pk__gt=OuterRef("pk")),
            task=OuterRef("task"),
            run__model=OuterRef("run__model"),
            run__condition=OuterRef("run__condition"),
            run__trial=False,
        )
        return self.filter(~Exists(rivals), run__trial=False)

    def outdated(self) -> Self:
        """Those asked with other options than the task has now."""
        return self.filter(task__options_changed_at__gt=F("run__started_at"), run__imported=False)


class RunTask(models.Model):
    """A task as one run asks it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="run_tasks")
    task = models.ForeignKey(Task, models.PROTECT, related_name="run_tasks")
    prompt = models.TextField(blank=True)
    commonest = models.JSONField(default=dict, help_text="What the majority baseline answers, fixed at the start.")
    chosen_at = models.DateTimeField(default=timezone.now)

    objects = RunTaskQuerySet.as_manager()

    class Meta:
        ordering = ["task_id"]
        constraints = [models.UniqueConstraint(fields=["run", "task"], name="task_once_per_run")]


class ResponseQuerySet(models.QuerySet["Response"]):
    def counting(self, study: Study) -> Self:
        """The responses that are graded and scored: those of counting runs, on included items."""
        runs_by_task: dict[int, list[int]] = {}
        for task, run in RunTask.objects.counting().filter(run__study=study).values_list("task", "run"):
            runs_by_task.setdefault(task, []).append(run)
        counted = Q(pk__in=[])
        for task, runs in runs_by_task.items():
            counted |= Q(item__task=task, run__in=runs)
        kept = self.filter(counted, item__case__exclusion="", item__accepted=True)
        return kept.exclude(item__case__split__in=Case.FOR_FITTING)


class Response(models.Model):
    class Status(models.TextChoices):
        # At least one field was read. A field absent from `values`, and not in `missing`, is unparsed.
        ANSWERED = "answered"
        # The model's own non-answers, which score 0.
        UNPARSED = "unparsed"
        REFUSED = "refused"
        EMPTY = "empty"
        CUT_OFF = "cut_off", "Cut off"
        # Missing, which is not wrong.
        FAILED = "failed"
        PENDING = "pending"
        WITHHELD = "withheld"  # Its case may identify a patient, so it is not sent.

    MISSING = (Status.FAILED, Status.PENDING, Status.WITHHELD)

    run = models.ForeignKey(Run, models.PROTECT, related_name="responses")
    item = models.ForeignKey(Item, models.PROTECT, related_name="responses")
    repeat = models.PositiveSmallIntegerField(default=1)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    text = models.TextField(blank=True, help_text="The raw reply. For a dialogue, see `join_turns`.")
    values = models.JSONField(default=dict, help_text="By field slug, what was read from the text.")
    probabilities = models.JSONField(default=dict, help_text="By field slug and option.")
    missing = models.JSONField(default=list, help_text="The fields that an imported table left blank.")
    parser_version = models.PositiveSmallIntegerField(null=True, blank=True)
    images = models.JSONField(default=list, help_text="The hashes, in the file store, of the images sent.")
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    objects = ResponseQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "item", "repeat"], name="one_response_per_repeat")]
        # Results read their fingerprint from this alone, and not from the long rows.
        indexes = [models.Index(fields=["item", "updated_at", "status"])]

"""Models, their runs, and each run's responses and calls."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from annotations.accounts.models import User
from annotations.cases.models import Case, Item
from annotations.studies.models import Study, Task
from annotations.work.models import Claimable, LeasedQuerySet
from evaluations.llm.messages import USUAL_TIMEOUT_S, Provider
from evaluations.runs.models.conditions import CLEAN

PROVIDER_NAMES = {"openai": "OpenAI", "anthropic": "Anthropic", "google": "Google Gemini"}


@dataclass(frozen=True)
class Options:
    """How a language model is asked, whatever it is asked for. `timeout` is in seconds."""

    reasoning: str = ""
    timeout: float = USUAL_TIMEOUT_S
    extra: dict[str, Any] = field(default_factory=dict)

    @property
    def extra_json(self) -> str:
        return json.dumps(self.extra, ensure_ascii=False)


class Model(models.Model):
    """Something that answers. Models belong to the site; a study uses those it has been allowed."""

    class Kind(models.TextChoices):
        LANGUAGE = "language", "Language model"
        BASELINE = "baseline", "Built-in baseline"
        IMPORTED = "imported", "Imported answers"
        MANUAL = "manual", "Chat website"
        ENCODER = "encoder", "ECG encoder"
        READER = "reader", "A reader’s own reports"
        GROUP = "group", "Group of clinicians"

    OUTSIDE = (Kind.LANGUAGE, Kind.MANUAL)

    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.LANGUAGE)
    provider = models.CharField(max_length=20, blank=True)
    model_id = models.CharField(max_length=300, blank=True)
    base_url = models.CharField(max_length=500, blank=True)
    key_env = models.CharField(max_length=100, blank=True, help_text="The environment variable that holds the key.")
    sealed_key = models.TextField(blank=True, help_text="The key, encrypted under the site's secret key.")
    max_tokens = models.PositiveIntegerField(null=True, blank=True)
    concurrency = models.PositiveSmallIntegerField(default=4)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)
    input_price = models.FloatField(null=True, blank=True, help_text="Of a million tokens.")
    output_price = models.FloatField(null=True, blank=True, help_text="Of a million tokens.")
    max_image_side = models.PositiveIntegerField(
        null=True, blank=True, help_text="In pixels. Blank follows the provider."
    )
    reasoning = models.CharField(
        max_length=16, blank=True, db_default="", default="", help_text="The effort. Blank follows the provider."
    )
    timeout = models.FloatField(null=True, blank=True, help_text="Of one call, in seconds.")
    extra = models.JSONField(default=dict, db_default={}, blank=True, help_text="Fields to merge into each request.")

    class Meta:
        ordering = ["name"]
        constraints = [models.CheckConstraint(condition=Q(concurrency__gte=1), name="model_takes_a_call")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_outside(self) -> bool:
        """Whether asking it takes data out of ecgreview."""
        return self.kind in self.OUTSIDE

    @property
    def destination(self) -> str:
        """Where the data goes, in a word."""
        if self.kind == self.Kind.MANUAL:
            return "a chat website"
        return urlsplit(self.base_url).netloc or PROVIDER_NAMES.get(self.provider, "")

    @property
    def options(self) -> Options:
        return Options(self.reasoning, self.timeout or USUAL_TIMEOUT_S, self.extra)

    @property
    def signs_in(self) -> bool:
        """Whether, with no key of its own, it is asked under the worker's identity in a cloud."""
        return self.provider in (Provider.AZURE_ENTRA, Provider.BEDROCK, Provider.VERTEX)

    @property
    def has_prices(self) -> bool:
        return self.input_price is not None and self.output_price is not None

    def cost_of(self, input_tokens: float, output_tokens: float) -> float | None:
        """None unless both prices are set."""
        if self.input_price is None or self.output_price is None:
            return None
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6


class Allowance(models.Model):
    """That a study may send its data to a model."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="allowances")
    model = models.ForeignKey(Model, models.PROTECT, related_name="allowances")
    screened = models.BooleanField(default=True, help_text="Cases with likely identifiers in their text are withheld.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "model"], name="allowed_once")]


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
        DRAFTING = "drafting"  # Likewise. It gets a call whenever an expert asks, and so never finishes.

    study = models.ForeignKey(Study, models.PROTECT, related_name="runs")
    model = models.ForeignKey(Model, models.PROTECT, related_name="runs")
    purpose = models.CharField(max_length=16, choices=Purpose, default=Purpose.ANSWERING)
    selection = models.JSONField(default=dict, help_text="A `Selection`. Empty for all cases.")
    spending_cap = models.FloatField(null=True, blank=True)
    condition = models.CharField(max_length=100, default=CLEAN)
    repeats = models.PositiveSmallIntegerField(default=1)
    settings = models.JSONField(default=dict, help_text="A `Setup`, frozen at the start. Empty when imported.")
    options = models.JSONField(default=dict, db_default={}, help_text="The model’s `Options`, frozen at the start.")
    repeat_of = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    version = models.CharField(
        max_length=300, blank=True, default="", db_default="", help_text="Asked for in place of the model’s own id."
    )
    imported = models.BooleanField(default=False)
    trial = models.BooleanField(default=False)
    development = models.BooleanField(
        default=False, db_default=False, help_text="Of the training and validation cases, and never in test results."
    )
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

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding and not (self.imported or self.repeat_of_id) and self.model.kind == Model.Kind.LANGUAGE:
            self.options = asdict(self.model.options)
        super().save(*args, **kwargs)

    @property
    def asked_id(self) -> str:
        """What the provider is told to answer with."""
        return self.version or self.model.model_id

    @property
    def can_be_repeated(self) -> bool:
        return not (self.imported or self.trial) and self.model.is_outside and self.purpose == self.Purpose.ANSWERING


class RunTaskQuerySet(models.QuerySet["RunTask"]):
    def counting(self) -> Self:
        """Those that count in the test results."""
        return self.last_chosen().filter(run__development=False)

    def last_chosen(self) -> Self:
        """For each model, condition and task, the test run and the development run that were last started or picked.

        Trials never count.
        """
        rivals = RunTask.objects.filter(
            Q(chosen_at__gt=OuterRef("chosen_at")) | Q(chosen_at=OuterRef("chosen_at"), pk__gt=OuterRef("pk")),
            task=OuterRef("task"),
            run__model=OuterRef("run__model"),
            run__condition=OuterRef("run__condition"),
            run__development=OuterRef("run__development"),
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
    def counting(self, study: Study, without_splits: Collection[str] = Case.FOR_FITTING) -> Self:
        """The responses that are graded and scored: those of counting runs, on included items.

        On a development case that is the model's development run or, if it has none, its test run, which may have been
        imported or made before the split.
        """
        rows = RunTask.objects.last_chosen().filter(run__study=study).order_by("run__development", "pk")
        on_test: dict[int, list[int]] = defaultdict(list)
        on_development: dict[int, dict[tuple[int, str], int]] = defaultdict(dict)
        for task, run, development, model, condition in rows.values_list(
            "task", "run", "run__development", "run__model", "run__condition"
        ):
            on_test[task] += [run] * (not development)
            on_development[task][model, condition] = run
        counted, fitting = Q(pk__in=[]), Q(item__case__split__in=Case.FOR_FITTING)
        for task, runs in on_test.items():
            others = list(on_development[task].values())
            if others == runs or set(Case.FOR_FITTING) <= set(without_splits):
                counted |= Q(item__task=task, run__in=runs)
            else:
                counted |= Q(item__task=task) & (Q(~fitting, run__in=runs) | Q(fitting, run__in=others))
        kept = self.filter(counted, item__case__exclusion="", item__accepted=True)
        return kept.exclude(item__case__split__in=without_splits)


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
    inferred = models.JSONField(
        default=list, db_default=[], help_text="The fields read from prose that no person has confirmed."
    )
    finish = models.CharField(
        max_length=16,
        blank=True,
        db_default="",
        default="",
        help_text="How an imported reply ended. Others have calls.",
    )
    parser_version = models.PositiveSmallIntegerField(null=True, blank=True)
    images = models.JSONField(default=list, help_text="The hashes, in the file store, of the images sent.")
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    objects = ResponseQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "item", "repeat"], name="one_response_per_repeat")]
        # Counting a task's responses by status reads this alone, and not the long rows.
        indexes = [models.Index(fields=["item", "updated_at", "status"])]


class CallQuerySet(LeasedQuerySet["Call"]):
    def waiting(self) -> Self:
        return self.filter(state=Call.State.QUEUED)

    def due(self) -> Self:
        """In the order of the queue.

        With the state as a range, only an index of the queue gives that order. PostgreSQL would otherwise go by id,
        past every call of the earlier runs.
        """
        queued = self.filter(state__range=(Call.State.QUEUED, Call.State.QUEUED)).order_by("state", "pk")
        return queued.filter(not_before__lte=timezone.now(), run__state=Run.State.RUNNING)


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
    fault = models.CharField(max_length=16, blank=True, db_default="", default="", help_text="The kind of the error.")
    prompt = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    finish = models.CharField(max_length=16, blank=True)
    model_version = models.TextField(blank=True)
    settings_sent = models.JSONField(default=dict)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True, blank=True, help_text="At the model’s prices of the time, if it had any.")
    uncounted_tries = models.PositiveSmallIntegerField(
        default=0, db_default=0, help_text="Those that may have been charged for, but brought no count of tokens."
    )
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
            models.Index(fields=["run", "uncounted_tries"], condition=Q(uncounted_tries__gt=0), name="calls_uncounted"),
            models.Index(fields=["run", "model_version", "finished_at"], name="calls_versions"),
        ]


class Pace(models.Model):
    """When a model may next be called, by any worker."""

    model = models.OneToOneField(Model, models.CASCADE, primary_key=True, related_name="+")
    next_call_at = models.DateTimeField(default=timezone.now, help_text="At an even pace of its requests a minute.")
    held_until = models.DateTimeField(null=True, blank=True, help_text="The end of a wait that the provider asked for.")

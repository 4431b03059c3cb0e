from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q

from annotations.studies.models import Study

PROVIDER_NAMES = {"openai": "OpenAI", "anthropic": "Anthropic", "google": "Google Gemini"}


class Model(models.Model):
    """Something that answers. Models belong to the site; a study uses those it has been allowed."""

    class Kind(models.TextChoices):
        LANGUAGE = "language", "Language model"
        BASELINE = "baseline", "Built-in baseline"
        IMPORTED = "imported", "Imported answers"
        MANUAL = "manual", "Chat website"
        ENCODER = "encoder", "ECG encoder"
        READER = "reader", "A reader’s own reports"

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

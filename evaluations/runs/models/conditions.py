from typing import Any

from django.db import models
from django.db.models.deletion import Collector

from annotations.cases.erasure import discard
from annotations.cases.models import Attachment
from annotations.studies.models import Study

CLEAN = "clean"


class OwnCondition(models.Model):
    """A condition that a study's lead has made."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="own_conditions")
    name = models.CharField(max_length=60)
    definition = models.JSONField(help_text="A `Condition`.")

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="condition_names_differ")]


def cascade_to_files(collector: Collector, field: Any, renderings: Any, using: str) -> None:
    """Images made from a picture show what it showed, so they go with it when it is masked or erased."""
    discard(rendering.sha256 for rendering in renderings.all())
    models.CASCADE(collector, field, renderings, using)


class Rendering(models.Model):
    """The image made of an attachment for one look and size limit, so that it is made once."""

    attachment = models.ForeignKey(Attachment, cascade_to_files, related_name="renderings")
    recipe = models.CharField(max_length=64, help_text="A hash of the look and the limit.")
    sha256 = models.CharField(max_length=64, db_index=True)
    media_type = models.CharField(max_length=60)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    measured_rate = models.PositiveSmallIntegerField(null=True, blank=True, help_text="Only under a header.")
    printed_rate = models.PositiveSmallIntegerField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attachment", "recipe"], name="rendered_once")]

from django.db import models

from annotations.cases.models import Attachment

CLEAN = "clean"


class Rendering(models.Model):
    """The image made of a signal for one layout and resolution, so that it is drawn once."""

    attachment = models.ForeignKey(Attachment, models.CASCADE, related_name="renderings")
    recipe = models.CharField(max_length=100)
    sha256 = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attachment", "recipe"], name="rendered_once")]

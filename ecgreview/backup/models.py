from django.db import models


class Backup(models.Model):
    """A backup that was made of this site, or that it was restored from. Its manifest has the same id."""

    id = models.UUIDField(primary_key=True)
    made_at = models.DateTimeField()

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID, uuid4

from django.conf import settings
from django.db import models
from django.db.models import Count, Q
from pydantic import TypeAdapter

from annotations.accounts.models import User
from annotations.cases.models import Case
from annotations.studies.models import Study
from annotations.work.models import Job, LeasedQuerySet

if TYPE_CHECKING:
    from ecgreview.imports.entries import ImportOptions


def uploads_folder() -> Path:
    home: Path = settings.HOME
    return home / "uploads"


class Batch(Job):
    """One import. `done` is how many entries are stored, and so where it resumes."""

    class Kind(models.TextChoices):
        CASES = "cases"
        REFERENCES = "references"
        READS = "reads"
        RESPONSES = "responses"
        GRADES = "grades"

    id = models.UUIDField(primary_key=True, default=uuid4)
    study = models.ForeignKey(Study, models.PROTECT, related_name="batches")
    actor = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    kind = models.CharField(max_length=16, choices=Kind)
    benchmark = models.CharField(max_length=200, blank=True, help_text="The title of the one that was recognised.")
    chosen = models.JSONField(default=dict)
    has_upload = models.BooleanField(default=False, help_text="Whether its files are here, for a worker to read.")
    file_count = models.PositiveIntegerField(default=0)
    byte_count = models.PositiveBigIntegerField(default=0)
    warnings = models.JSONField(default=list)

    objects = LeasedQuerySet["Batch"].as_manager()

    @property
    def options(self) -> "ImportOptions":
        # Every command loads the models, and this brings in the readers of all ECG formats.
        from ecgreview.imports.entries import ImportOptions

        return TypeAdapter(ImportOptions).validate_python(self.chosen)

    @options.setter
    def options(self, options: "ImportOptions") -> None:
        self.chosen = asdict(options)

    @property
    def folder(self) -> Path:
        """Holds all that is to be deleted when the batch ends."""
        return uploads_folder() / str(self.pk)

    @property
    def root(self) -> Path:
        return self.folder / "files"

    @property
    def arriving(self) -> Path:
        """Becomes `root` once the upload is whole."""
        return self.folder / "arriving"

    @property
    def sample(self) -> Path:
        """The tracing that the preview shows."""
        return self.folder / "sample"

    def counts(self) -> dict[str, int]:
        """The number of outcomes of each status."""
        return counts_of([self])[self.pk]

    def case_counts(self) -> dict[str, Count]:
        """The aggregates of its outcomes that `change_in_cases` needs."""
        created = Q(status=Outcome.Status.CREATED, case__isnull=False)
        return {
            "lines": Count("pk", filter=created),
            "new": Count("case", distinct=True, filter=created & Q(case__created_at__gte=self.created_at)),
            "all": Count("case", distinct=True, filter=created),
        }

    def change_in_cases(self, counted: dict[str, int] | None = None) -> str:
        """A sentence, where "created" is not the number of new cases: rows may share a case, or add to an old one."""
        if self.kind != self.Kind.CASES:
            return ""
        found = counted or self.outcomes.aggregate(**self.case_counts())
        new, old = found["new"], found["all"] - found["new"]
        if new == found["lines"]:
            return ""
        added = f", and additions to {old:,} that the study had" if old else ""
        return f"That makes {new:,} new case{'' if new == 1 else 's'}{added}."


class PendingFile(models.Model):
    """A file that an import is writing to the file store, for a case that is not stored yet."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    sha256 = models.CharField(max_length=64)


class Outcome(models.Model):
    """What became of one file or row. Its text may hold file names, so erasing a case scrubs it."""

    class Status(models.TextChoices):
        CREATED = "created"
        PRESENT = "present", "Already there"
        REJECTED = "rejected"
        IGNORED = "ignored"

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="outcomes", db_index=False)
    position = models.PositiveIntegerField()
    origin = models.TextField()
    other_files = models.TextField(blank=True, help_text="Those that were read or left out with it.")
    status = models.CharField(max_length=16, choices=Status)
    reason = models.TextField(blank=True)
    warnings = models.TextField(blank=True, help_text="One a line.")
    case = models.ForeignKey(Case, models.SET_NULL, null=True, blank=True, related_name="+")
    key_digest = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="Ties it to a case that was not there at the time."
    )

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["batch", "position"], name="outcome_positions_differ")]

    @property
    def message(self) -> str:
        """The origin and the reason, without saying "Row 7" twice."""
        row = self.origin.rpartition(": ")[2]
        if self.reason.startswith((f"{row}:", f"{row},")):
            return self.origin + self.reason.removeprefix(row)
        return f"{self.origin}: {self.reason}"

    @property
    def tone(self) -> str:
        return {"created": "success", "present": "info", "rejected": "error"}.get(self.status, "")


def counts_of(batches: Collection[Batch]) -> dict[UUID, dict[str, int]]:
    """`Batch.counts` of each, by its id, in one query."""
    counts = {batch.pk: dict.fromkeys(Outcome.Status.values, 0) for batch in batches}
    outcomes = Outcome.objects.filter(batch__in=counts).order_by()
    for batch_id, status, count in outcomes.values_list("batch", "status").annotate(Count("pk")):
        counts[batch_id][status] = count
    return counts

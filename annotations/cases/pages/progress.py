"""How far cases have come, in counts that give no answer away."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, TextChoices
from django.utils.text import capfirst

from annotations.cases.curation import TAGS, split_values
from annotations.cases.models import Case, Item
from annotations.reads.models import Read, Reference
from annotations.reads.queue import fully_read
from annotations.studies.models import Study
from evaluations.runs.models import Response


class Stage(TextChoices):
    READS = "reads", "Awaiting reads"
    SENIOR = "senior", "Awaiting a senior"
    REFERENCE = "reference", "With a reference"
    NO_TASK = "no-task", "In no task"


@dataclass(frozen=True)
class ItemProgress:
    item: Item
    stage: Stage
    reads: int
    responses: int


@dataclass(frozen=True)
class Progress:
    case: Case
    items: list[ItemProgress]

    @property
    def stages(self) -> list[Stage]:
        return [stage for stage in Stage if any(item.stage == stage for item in self.items)] or [Stage.NO_TASK]

    @property
    def reads(self) -> int:
        return max((item.reads for item in self.items), default=0)

    @property
    def responses(self) -> int:
        return sum(item.responses for item in self.items)

    @property
    def contents(self) -> str:
        """Such as "ECG, 2 pictures"."""
        kinds = Counter("ECG" if link.attachment.is_signal else "picture" for link in self.case.attachment_links.all())
        return capfirst(", ".join(kind if n == 1 else f"{n} {kind}s" for kind, n in kinds.items())) or "Text only"

    @property
    def tags(self) -> list[str]:
        return split_values(self.case.metadata.get(TAGS))


def progress_of(study: Study, case_ids: Sequence[int]) -> list[Progress]:
    """In the order given, by a fixed number of queries."""
    items = Item.objects.filter(case__in=case_ids)
    arrived = Response.objects.counting(study).filter(item__in=items).exclude(status__in=Response.MISSING)
    responses = dict(arrived.values_list("item").annotate(Count("pk")))
    reads = dict(Read.objects.submitted().filter(item__in=items).values_list("item").annotate(Count("pk")))
    settled = set(Reference.objects.filter(item__in=items).values_list("item", flat=True))
    with_senior = set(fully_read(study).filter(case__in=case_ids).values_list("pk", flat=True))
    by_case = defaultdict(list)
    for item in items.select_related("task").order_by("task", "pk"):
        waiting = Stage.SENIOR if item.pk in with_senior else Stage.READS
        stage = Stage.REFERENCE if item.pk in settled else waiting
        by_case[item.case_id].append(ItemProgress(item, stage, reads.get(item.pk, 0), responses.get(item.pk, 0)))
    cases = study.cases.prefetch_related("attachment_links__attachment").in_bulk(case_ids)
    return [Progress(cases[pk], by_case[pk]) for pk in case_ids if pk in cases]

"""Turning an item's reads into its reference, where that needs no senior."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Count

from annotations.cases.changes import Change, items_changed
from annotations.cases.models import Item
from annotations.reads.comparison import consensus, disputed_fields
from annotations.reads.models import Read, ReadingEntry, Reference
from annotations.reads.references import lock, store_references
from annotations.studies import audit
from annotations.studies.definitions import Workflow
from annotations.studies.models import Study


def sources_of(study: Study) -> dict[str, int]:
    """How many of the references that count came about in each way. Sources without any are left out."""
    references = Reference.objects.current().filter(item__in=Item.objects.included(study))
    counts = dict(references.values_list("source").annotate(Count("pk")))
    return {source: counts[source] for source in Reference.Source.values if source in counts}


def settle(study: Study, items: Iterable[Item]) -> None:
    """Give a reference to each of these items that has all its reads and needs no senior."""
    by_case: dict[int, list[Item]] = defaultdict(list)
    for item in items:
        by_case[item.case_id].append(item)
    for case_id, of_case in by_case.items():
        with transaction.atomic(savepoint=False):
            lock(case_id)
            reads = Read.objects.submitted().filter(item__in=of_case).select_related("item__reading_entry")
            authored = not all(item.accepted for item in of_case)
            if settled := settle_read(study, of_case, list(reads.order_by("pk"))):
                audit.record_all(study, [(None, "item.settled", item) for item in settled])
                items_changed(study, settled, Change.ANYTHING if authored else Change.FIRST_REFERENCES)


def settle_read(study: Study, items: Iterable[Item], reads: Sequence[Read]) -> list[Item]:
    """As `settle`, given the items' reads as loaded under the case's lock. Returns the items that it settled.

    The calling step writes the audit entries and reports the change.
    """
    versions = []
    for item in items if study.workflow != Workflow.REVIEW else ():
        given = [read for read in reads if read.item_id == item.pk and read.state == Read.State.SUBMITTED]
        entry = given[0].item.reading_entry if given else None
        if not entry or entry.needs == ReadingEntry.Need.NOTHING or len(given) < entry.reads_due:
            continue
        if not item.accepted:
            if study.workflow != Workflow.SINGLE:
                continue
            item.accepted = True
            item.save(update_fields=["accepted"])
        answers, first = [read.answer for read in given], Reference(item=item, version=1)
        if len(given) == 1:
            first.source, first.author_id = Reference.Source.SINGLE, given[0].reader_id
            versions.append((first, answers[0]))
        elif not disputed_fields(item, answers):
            first.source = Reference.Source.CONSENSUS
            versions.append((first, consensus(item, answers)))
    store_references(versions)
    return [reference.item for reference, _ in versions]

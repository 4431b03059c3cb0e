"""Turning an item's reads into its reference, where that needs no senior."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import Case as Cases
from django.db.models import Count, Exists, Expression, OuterRef, QuerySet, Subquery, When
from django.db.models import Value as Constant
from django.db.models.functions import Coalesce

from annotations.cases.models import Case, Item, ItemQuerySet, lot_below
from annotations.reads.comparison import consensus, disputed_fields
from annotations.reads.models import Read, ReadQuerySet, Reference
from annotations.reads.references import lock, set_reference
from annotations.studies import audit
from annotations.studies.definitions import Workflow
from annotations.studies.models import Study
from annotations.work.queries import fetch


def unsettled(study: Study) -> ItemQuerySet:
    return Item.objects.included(study).filter(~Exists(Reference.objects.filter(item=OuterRef("pk"))))


def count_per_item(reads: ReadQuerySet) -> Coalesce:
    return Coalesce(Subquery(reads.filter(item=OuterRef("pk")).values("item").annotate(n=Count("*")).values("n")), 0)


def reads_due(study: Study) -> Expression:
    """How many reads an item needs, for a query on items."""
    if study.workflow != Workflow.INDEPENDENT:
        return Constant(1)
    return Cases(When(case__lot__lt=lot_below(study.multi_read_share), then=study.reads_per_case), default=1)


def fully_read(study: Study) -> ItemQuerySet:
    """Items that have all their reads and no reference."""
    return only_read(awaiting_reference(study))


def only_read(items: ItemQuerySet) -> ItemQuerySet:
    """Lets a pass over a whole study start from its reads. It would slow down a look at a few cases."""
    return items.filter(pk__in=Read.objects.submitted().values("item"))


def awaiting_reference(study: Study) -> ItemQuerySet:
    """The same items as `fully_read`, for a query that goes on to pick a few cases."""
    return (
        Item.objects.filter(case__study=study, case__exclusion="")
        .exclude(case__split__in=Case.FOR_FITTING)
        .filter(~Exists(Reference.objects.filter(item=OuterRef("pk"))))
        .alias(n_reads=count_per_item(Read.objects.submitted()))
        .filter(n_reads__gte=_reads_to_settle(study))
    )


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
            settle_case(study, lock(case_id), of_case)


def settle_case(study: Study, case: Case, items: Iterable[Item]) -> bool:
    """As `settle`, for a caller that holds the case's lock. True if any item of the case needs another reader."""

    def reads_needed(case: int) -> QuerySet[Item, tuple[int, int]]:
        return Item.objects.filter(case=case, references=None).values_list("pk", _reads_to_settle(study))

    due = dict(fetch(reads_needed, case.pk))
    reads = defaultdict(list)
    for read in fetch(lambda items: Read.objects.submitted().filter(item__in=items).order_by("pk"), list(due)):
        reads[read.item_id].append(read)
    complete = {pk for pk in due if len(reads[pk]) >= due[pk]}
    for item in items if study.workflow != Workflow.REVIEW and not case.exclusion else ():
        if item.pk in complete:
            _settle_item(study, item, reads[item.pk])
    return len(complete) < len(due)


def _reads_to_settle(study: Study) -> Expression:
    """An authored item needs only its author's."""
    return Cases(When(accepted=False, then=1), default=reads_due(study))


def _settle_item(study: Study, item: Item, reads: Sequence[Read]) -> None:
    if not item.accepted:
        if study.workflow != Workflow.SINGLE:
            return
        item.accepted = True
        item.save(update_fields=["accepted"])
    answers = [read.answer for read in reads]
    if len(reads) == 1:
        set_reference(item, answers[0], Reference.Source.SINGLE, reads[0].reader)
    elif not disputed_fields(item, answers):
        set_reference(item, consensus(item, answers), Reference.Source.CONSENSUS)
    else:
        return
    audit.record(study, None, "item.settled", item)

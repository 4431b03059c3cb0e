"""Which items a condition applies to. The others are not asked, or they would pass clean answers off as its own."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from annotations.cases.models import Attachment, CaseAttachment, ItemQuerySet
from evaluations.runs.prompts import Setup


def applicable(items: ItemQuerySet, setup: Setup) -> ItemQuerySet:
    return items.filter(*(need for _, need in _needs(setup)))


def left_out(items: ItemQuerySet, setup: Setup) -> dict[str, int]:
    """How many of these items are not asked, by a reason that follows “3 items are left out because”."""
    counts = {}
    for reason, need in _needs(setup):
        if count := items.exclude(need).count():
            counts[reason] = count
        items = items.filter(need)
    return counts


def _needs(setup: Setup) -> Iterator[tuple[str, Q]]:
    condition = setup.condition
    signal = Q(attachment__kind=Attachment.Kind.SIGNAL)
    if condition.needs_signal:
        yield "the case has no signal to draw", _has(signal)
    elif condition.artefacts or condition.width or not condition.image:
        yield "the case has no image", _has(Q())
        if condition.width:
            yield "the case’s pictures are already that small", _has(signal | Q(attachment__width__gt=condition.width))
    if not condition.context:
        yield "a benchmark’s question cannot be parted from its context", Q(verbatim=False)
        facts = Q(case__metadata__has_any_keys=setup.shown_metadata) if setup.shown_metadata else Q()
        yield "the case has no context to withhold", ~Q(context="", case__context="") | facts
    if condition.prompts:
        yield "the condition has no wording for the task", Q(task__slug__in=condition.prompts)
        yield "the item has a question of its own", Q(question="")


def _has(attachment: Q) -> Q:
    return Q(Exists(CaseAttachment.objects.filter(attachment, case=OuterRef("case"))))
